/* SPDX-License-Identifier: GPL-2.0 */
/* The questions on the bottom line. */
#ifndef TOP_PROMPTS_H
#define TOP_PROMPTS_H

#include "top/model.h"

struct prompt {
	char key;
	const char *question;
	/* It changes nothing if it fails. */
	bool (*apply)(struct top *top, const char *answer, GError **error);
};

/* The one that @key brings up, or NULL. */
const struct prompt *prompt_for(gunichar key);

#endif
