// SPDX-License-Identifier: GPL-2.0
/*
 * usage: record-subject FILE DIRECTORY MODE
 *
 * Runs DIRECTORY/subject, a build of tests/data/user/subject.c, and saves the samples that it
 * takes of itself as calls of malloc. They are unwound as a watch's are, but without the module.
 * It prints the subject's pid.
 */
#include "tests/data/user/harness.h"

#include "recording/recording.h"
#include "tests/unit/kinds.h"

int main(int argc, char **argv)
{
	struct recording_writer *writer;

	assert_int_equal(argc, 4);
	the.run = (struct run){ g_strdup("host"), .cpus = 1, .duration = NS_PER_SECOND };
	the.run.probes[SAMPTRACE_PROBE_MALLOC] = (struct run_probe){ 1, 1 };
	the.directory = argv[2];
	the.stacks = stacks_new(arch_native(), &the.run);
	the.samples = g_ptr_array_new_with_free_func(g_free);
	writer = recording_create(argv[1], true, NULL);
	assert_non_null(writer);

	start(argv[3]);
	for (guint i = 0; i < the.samples->len; i++) {
		struct event event = { .kind = EVENT_MALLOC, .weight = 1, .stack_weight = 1 };

		event.task = task_id(&(struct task){ the.pid, the.pid, string_id("subject") });
		event.stack = stack_of(sample(i));
		event.caller = user_caller(event.stack);
		recording_write(writer, &event);
	}
	assert_true(recording_checkpoint(writer, &the.run, NULL));
	stop();
	user_stacks_close(the.stacks);
	printf("%d\n", the.pid);
	return !recording_finish(writer, &the.run, NULL);
}
