// SPDX-License-Identifier: GPL-2.0
#include "source/usage.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"

#define FORKS "\nprocesses "

struct usage usage_read(const char *proc_stat)
{
	uint64_t user, nice, system, irq, softirq;
	g_autofree char *text = NULL;
	const char *forks;

	/* Passed over are idle and iowait. A guest's time is in the first two already. */
	if (!g_file_get_contents(proc_stat, &text, NULL, NULL) || !(forks = strstr(text, FORKS)) ||
	    sscanf(text, "cpu %" SCNu64 " %" SCNu64 " %" SCNu64 " %*s %*s %" SCNu64 " %" SCNu64,
		   &user, &nice, &system, &irq, &softirq) != 5)
		return (struct usage){ 0 };
	return (struct usage){
		.known = true,
		.tasks_started = g_ascii_strtoull(forks + strlen(FORKS), NULL, 10),
		.cpu_time = (user + nice + system + irq + softirq) *
			    (NS_PER_SECOND / sysconf(_SC_CLK_TCK)),
	};
}

void run_note_usage(struct run *run, struct usage before, struct usage after)
{
	/* A container's stand-in for the file may start again from 0. */
	run->has_usage = before.known && after.known && after.cpu_time >= before.cpu_time &&
			 after.tasks_started >= before.tasks_started;
	run->tasks_started = run->has_usage ? after.tasks_started - before.tasks_started : 0;
	run->cpu_time = run->has_usage ? after.cpu_time - before.cpu_time : 0;
}

static uint64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

void run_note_command_usage(struct run *run, const struct rusage *usage)
{
	if (!run->has_usage)
		return;
	run->cpu_time = timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime);
	run->cpu_time_is_commands = true;
}

uint32_t hash_command(char *const *argv)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	gsize size = sizeof(digest);

	for (; *argv; argv++)
		g_checksum_update(checksum, (const guchar *)*argv, (gssize)strlen(*argv) + 1);
	g_checksum_get_digest(checksum, digest, &size);
	return (digest[0] << 8 | digest[1]) ?: 1;
}
