/* SPDX-License-Identifier: GPL-2.0 */
/* What --where asks of an argument. */
#ifndef ANALYSIS_CONDITIONS_H
#define ANALYSIS_CONDITIONS_H

#include "analysis/keys.h"
#include "analysis/pattern.h"

enum outcome {
	BELOW = 1,
	EQUAL = 2,
	ABOVE = 4,
};

struct condition {
	enum key key;
	unsigned int passes; /* a set of outcomes */
	char **values; /* for = and !=, any of which is equal; otherwise one number */
	struct pattern *patterns; /* of those */
	bool *matched; /* whether an event has had each of those, or has passed the number */
	char *text; /* as it was given */
	GHashTable *seen; /* some of the argument's labels, for condition_warn() */
};

/* "arg:len>100", "arg:reason!=NO_SOCKET,NOT_*" */
struct condition *condition_parse(const char *text, GError **error);
void condition_free(void *condition);

static inline bool condition_needs_number(const struct condition *condition)
{
	return condition->passes != EQUAL && condition->passes != (BELOW | ABOVE);
}

static inline bool condition_is_negated(const struct condition *condition)
{
	return condition->passes == (BELOW | ABOVE);
}

/* An event that lacks the argument passes no condition on it. */
bool condition_holds(struct condition *condition, const struct event *event);

/* Of the value with this @index, which no event has matched. */
void condition_warn(const struct condition *condition, size_t index, struct run *run);

#endif
