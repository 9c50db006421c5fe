// SPDX-License-Identifier: GPL-2.0
#include "output/paths.h"

#include "model/names.h"
#include "util/text.h"

char *frame_name(uint32_t frame)
{
	const char *name = string_get(frame_get(frame)->function);

	return text_printable(name && *name ? name : "[unknown]");
}
