// SPDX-License-Identifier: GPL-2.0
#include "source/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_MS 2000

/* The channel carries the word to start one way, and the errno of a failed exec the other. */
static G_NORETURN void run_child(int channel, char **argv, bool spare_stdout)
{
	int errnum;
	char go;

	if (read(channel, &go, 1) != 1)
		_exit(127);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (spare_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(argv[0], argv);
	errnum = errno;
	send(channel, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(127);
}

bool child_prepare(struct child *child, char **argv, bool spare_stdout, GError **error)
{
	g_autofree char *program = g_find_program_in_path(argv[0]);
	int ends[2];

	if (!program)
		return fail(error, "cannot run '%s': no such program; check its name and PATH",
			    argv[0]);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(error, "cannot run '%s': %s; raise 'ulimit -n'", argv[0],
			    g_strerror(errno));

	/* If it were ignored, as a parent may have left it, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	*child = (struct child){ .pid = fork(), .channel = ends[0], .name = argv[0] };
	if (!child->pid) {
		close(ends[0]);
		run_child(ends[1], argv, spare_stdout);
	}
	child->pidfd = child->pid > 0 ? pidfd_open(child->pid, 0) : -1;
	if (child->pidfd < 0) {
		fail(error, "cannot run '%s': %s; check the limits on processes and files", argv[0],
		     g_strerror(errno));
		close(ends[0]);
		child->pid = 0;
	}
	close(ends[1]);
	return child->pid;
}

bool child_start(struct child *child, GError **error)
{
	int errnum = 0;

	if (send(child->channel, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(child->channel, &errnum, sizeof(errnum)) > 0)
		return fail(error, "cannot run '%s': %s; check that it runs by itself", child->name,
			    g_strerror(errnum));
	return true;
}

static bool ends_within(const struct child *child, int milliseconds)
{
	struct pollfd ended = { .fd = child->pidfd, .events = POLLIN };

	return poll(&ended, 1, milliseconds) == 1;
}

void child_finish(struct child *child, struct run *run)
{
	bool ended;
	int status;

	if (!child->pid)
		return;
	ended = ends_within(child, 0);
	close(child->channel);
	if (!ended)
		kill(child->pid, SIGTERM);

	if (!ends_within(child, GRACE_MS) || waitpid(child->pid, &status, 0) < 0)
		run_warn(run, "'%s' (pid %d) is still running after SIGTERM", child->name,
			 child->pid);
	else if (ended && WIFEXITED(status) && WEXITSTATUS(status))
		run_warn(run, "'%s' exited with status %d", child->name, WEXITSTATUS(status));
	else if (ended && WIFSIGNALED(status) && WTERMSIG(status) != SIGINT)
		run_warn(run, "'%s' was ended by signal %d (%s)", child->name, WTERMSIG(status),
			 strsignal(WTERMSIG(status)));
	close(child->pidfd);
	child->pid = 0;
}
