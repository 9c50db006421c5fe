// SPDX-License-Identifier: GPL-2.0
#include "util/io.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE_MS 3000

static bool can_retry(int fd, short events)
{
	struct pollfd wanted = { .fd = fd, .events = events };

	if (errno == EAGAIN && poll(&wanted, 1, -1) >= 0)
		return true;
	return errno == EINTR;
}

ssize_t io_read(int fd, void *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = read(fd, (char *)data + done, size - done);

		if (!count)
			break;
		if (count > 0)
			done += count;
		else if (!can_retry(fd, POLLIN))
			return -1;
	}
	return done;
}

static bool was_told_to_end;

void io_note_ending(void)
{
	was_told_to_end = true;
}

bool io_is_ending(void)
{
	sigset_t pending;

	sigpending(&pending);
	return was_told_to_end || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

static bool wait_for_reader(int fd)
{
	struct pollfd wanted = { .fd = fd, .events = POLLOUT };

	while (!poll(&wanted, 1, PATIENCE_MS)) {
		if (io_is_ending())
			return false;
	}
	return true;
}

/* A pipe that has room takes PIPE_BUF bytes without blocking. */
static int write_all(int fd, const char *data, size_t size)
{
	bool is_stream = lseek(fd, 0, SEEK_CUR) < 0;
	size_t done = 0;

	while (done < size) {
		ssize_t count;

		if (is_stream && !wait_for_reader(fd))
			return ECANCELED;
		count = write(fd, data + done,
			      is_stream ? MIN(size - done, PIPE_BUF) : size - done);
		if (!count)
			return ENOSPC;
		if (count > 0)
			done += count;
		else if (!can_retry(fd, POLLOUT))
			return errno;
	}
	return 0;
}

/* The signals are blocked, since a command that the client starts would inherit SIG_IGN. */
int io_write(int fd, const void *data, size_t size)
{
	sigset_t fatal, old;
	int cause;

	sigemptyset(&fatal);
	sigaddset(&fatal, SIGPIPE);
	sigaddset(&fatal, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &fatal, &old);
	cause = write_all(fd, data, size);
	if (cause)
		TEMP_FAILURE_RETRY(sigtimedwait(&fatal, NULL, &(struct timespec){ 0 }));
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return cause;
}

char *io_label(const char *path, const char *standard)
{
	char *label = g_str_equal(path, "-") ? g_strdup(standard) : g_strdup_printf("'%s'", path);

	for (char *c = label; *c; c++) {
		if (g_ascii_iscntrl(*c))
			*c = '?';
	}
	return label;
}

/* The latest draft, for a signal handler. It is written only while the signals are blocked. */
static struct {
	volatile sig_atomic_t
		owner; /* its pid, since a forked command has a copy; 0 if there is none */
	char path[PATH_MAX];
} unfinished;

static void remove_and_die(int number)
{
	if (unfinished.owner == getpid())
		unlink(unfinished.path);
	signal(number, SIG_DFL);
	raise(number);
}

/* Blocks the signals that end a program. Those that are ignored or handled stay so. */
static void catch_and_block(sigset_t *old)
{
	static const int ending[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action;
	sigset_t all;

	sigemptyset(&all);
	for (size_t i = 0; i < G_N_ELEMENTS(ending); i++) {
		sigaddset(&all, ending[i]);
		if (!sigaction(ending[i], NULL, &action) && action.sa_handler == SIG_DFL)
			signal(ending[i], remove_and_die);
	}
	pthread_sigmask(SIG_BLOCK, &all, old);
}

/* With @replaces, @name is a template. */
static int draft_open(struct draft *draft, char *name, const char *replaces, int mode)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	sigset_t old;
	int fd;

	catch_and_block(&old);
	fd = replaces ? g_mkstemp_full(name, flags, mode) :
			TEMP_FAILURE_RETRY(open(name, flags, mode));
	if (fd >= 0) {
		*draft = (struct draft){ g_strdup(name), g_strdup(replaces) };
		g_strlcpy(unfinished.path, name, sizeof(unfinished.path));
		unfinished.owner = getpid();
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return fd;
}

int draft_create(struct draft *draft, const char *path, int mode)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *name = g_build_filename(directory, ".samptrace-XXXXXX", NULL);

	return draft_open(draft, name, path, mode);
}

int draft_create_new(struct draft *draft, const char *path, int mode)
{
	g_autofree char *name = g_strdup(path);

	return draft_open(draft, name, NULL, mode);
}

static void forget_path(struct draft *draft)
{
	if (!g_strcmp0(draft->path, unfinished.path))
		unfinished.owner = 0;
	g_clear_pointer(&draft->path, g_free);
}

bool draft_commit(struct draft *draft)
{
	if (draft->path && draft->replaces && rename(draft->path, draft->replaces))
		return false;
	forget_path(draft);
	return true;
}

void draft_clear(struct draft *draft)
{
	if (draft->path)
		unlink(draft->path);
	forget_path(draft);
	g_free(draft->replaces);
}

static bool stat_input(const char *path, struct stat *status)
{
	return !(strcmp(path, "-") ? stat(path, status) : fstat(STDIN_FILENO, status));
}

bool is_same_input(const char *a, const char *b)
{
	struct stat x, y;

	return stat_input(a, &x) && stat_input(b, &y) && x.st_dev == y.st_dev &&
	       x.st_ino == y.st_ino;
}
