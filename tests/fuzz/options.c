// SPDX-License-Identifier: GPL-2.0
/*
 * The option parser, and the commands as far as they go without the module.
 * An input is a command line, with a 0 between its words.
 */
#include <string.h>

#include "harness.h"
#include "recording/recording.h"
#include "transport/module.h"

#define SAMPLE "build/fuzz/sample.samptrace"

typeof(recording_read) __real_recording_read, __wrap_recording_read;
typeof(module_open) __real_module_open, __wrap_module_open;

/* Every name leads to the same recording. */
bool __wrap_recording_read(const char *path, struct run *run, const struct event_sink *sink,
			   GError **error)
{
	g_assert(__real_recording_read(SAMPLE, run, sink, error));
	return true;
}

/* This makes the link fail if the function is renamed, which would let the module be reached. */
__attribute__((used)) static typeof(module_open) *const wrapped = __real_module_open;

struct module *__wrap_module_open(GError **error)
{
	fail(error, "a fuzzer has no module; go on");
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* record would create its file. Its options are among those of report, but for --force. */
	static const struct command *const commands[] = { &report_command, &diff_command,
							  &set_rate_command, &status_command };
	g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);

	/* Each word has memory of its own, so that reading past its end is noticed. */
	for (size_t at = 0, length; at < size; at += length + 1) {
		length = strnlen((const char *)data + at, size - at);
		g_ptr_array_add(argv, g_strndup((const char *)data + at, length));
	}
	g_ptr_array_add(argv, NULL);
	for (size_t i = 0; size && i < G_N_ELEMENTS(commands); i++) {
		if (!strcmp(argv->pdata[0], commands[i]->name))
			run_checked(commands[i], (char **)argv->pdata);
	}
	return 0;
}
