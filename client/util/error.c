// SPDX-License-Identifier: GPL-2.0
#include "util/error.h"

static void set_error(GError **error, enum exit_status status, const char *format, va_list args)
	G_GNUC_PRINTF(3, 0);

static void set_error(GError **error, enum exit_status status, const char *format, va_list args)
{
	GQuark domain = g_quark_from_static_string("samptrace");

	g_propagate_error(error, g_error_new_valist(domain, status, format, args));
}

bool fail(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_error(error, EXIT_FAILED, format, args);
	va_end(args);
	return false;
}

bool fail_usage(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_error(error, EXIT_USAGE, format, args);
	va_end(args);
	return false;
}

bool fail_check(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_error(error, EXIT_INCREASED, format, args);
	va_end(args);
	return false;
}
