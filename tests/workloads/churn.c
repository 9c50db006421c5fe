// SPDX-License-Identifier: GPL-2.0
/*
 * usage: churn DIRECTORY CGROUPS PROCESSES
 *
 * Makes cgroups under DIRECTORY, one after another. Each has that many processes, which map seven
 * pages once, and is then removed.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static __attribute__((noipa)) void site_job(void)
{
	if (mmap(NULL, 7L * getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
	    MAP_FAILED)
		err(1, "mmap");
}

static void run_in(const char *cgroup)
{
	char path[4096];
	int status;

	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
	if (!fork()) {
		if (write(open(path, O_WRONLY), "0", 1) != 1)
			err(1, "%s", path);
		prctl(PR_SET_NAME, "job");
		site_job();
		_exit(0);
	}
	if (wait(&status) < 0 || status)
		errx(1, "a job failed");
}

int main(int argc, char **argv)
{
	char cgroup[2048];

	if (argc != 4)
		errx(2, "usage: churn DIRECTORY CGROUPS PROCESSES");
	for (long i = 0; i < atol(argv[2]); i++) {
		snprintf(cgroup, sizeof(cgroup), "%s/job-%d-%ld.scope", argv[1], getpid(), i);
		if (mkdir(cgroup, 0755))
			err(1, "%s", cgroup);
		for (long j = 0; j < atol(argv[3]); j++)
			run_in(cgroup);
		if (rmdir(cgroup))
			err(1, "%s", cgroup);
	}
	return 0;
}
