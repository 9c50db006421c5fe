// SPDX-License-Identifier: GPL-2.0
#include "model/run.h"

void run_warn(struct run *run, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);

	if (!run->warnings)
		run->warnings = g_ptr_array_new_with_free_func(g_free);
	if (g_ptr_array_find_with_equal_func(run->warnings, text, g_str_equal, NULL))
		g_free(text);
	else
		g_ptr_array_add(run->warnings, text);
}

void run_clear(struct run *run)
{
	g_free(run->host);
	g_free(run->kernel);
	g_free(run->release);
	g_free(run->scope);
	if (run->warnings)
		g_ptr_array_unref(run->warnings);
	*run = (struct run){ 0 };
}
