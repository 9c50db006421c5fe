// SPDX-License-Identifier: GPL-2.0
/*
 * usage: eventful MODE COUNT
 *
 * Fires tracepoints a known number of times, with known arguments.
 *
 *   mixed    COUNT rounds through many subsystems, with a SIGSTOP before and after
 *   drops    COUNT datagrams of 100 bytes to a closed port
 *   values   COUNT calls of getppid(1), and amid them one of system call LARGE with LARGE
 *   signed   system calls -7 and getppid by turns, COUNT of each
 *   spread   getppid(0) to getppid(COUNT - 1)
 *   writes   COUNT writes of "hello", and as many from a bad pointer
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LARGE 500000000L
#define SITE __attribute__((noipa))

static void send_to_nobody(int fd, size_t size)
{
	static const char payload[256];
	struct sockaddr_in to = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) } };

	if (sendto(fd, payload, size, 0, (struct sockaddr *)&to, sizeof(to)) < 0)
		err(1, "sendto");
}

static void one_round(int udp, int file, long turn)
{
	int tcp = socket(AF_INET, SOCK_STREAM, 0);

	if (listen(tcp, 1) || close(tcp) || raise(SIGURG) || prctl(PR_SET_NAME, "eventful") ||
	    flock(file, turn % 2 ? LOCK_UN : LOCK_EX) ||
	    nanosleep(&(struct timespec){ 0, 300000 }, NULL) ||
	    munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096))
		err(1, "a round");
	send_to_nobody(udp, turn % 256);
}

static void mixed(long count)
{
	int udp = socket(AF_INET, SOCK_DGRAM, 0), file = memfd_create("locked", 0);

	raise(SIGSTOP);
	for (long turn = 0; turn < count; turn++)
		one_round(udp, file, turn);
	raise(SIGSTOP);
}

static SITE void site_values(long count)
{
	for (long turn = 0; turn < count; turn++) {
		syscall(SYS_getppid, 1L);
		if (turn == count / 2)
			syscall(LARGE, LARGE);
	}
}

static SITE void site_writes(long count)
{
	int file = memfd_create("written", 0);
	char hello[] = "hello";

	for (long turn = 0; turn < count; turn++) {
		if (write(file, hello, 5) != 5 || syscall(SYS_write, file, 1L << 16, 7L) >= 0)
			err(1, "write");
	}
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? atol(argv[2]) : 0;
	int udp = socket(AF_INET, SOCK_DGRAM, 0);

	if (count <= 0)
		errx(2, "usage: eventful MODE COUNT");
	if (!strcmp(argv[1], "mixed")) {
		mixed(count);
	} else if (!strcmp(argv[1], "drops")) {
		while (count--)
			send_to_nobody(udp, 100);
	} else if (!strcmp(argv[1], "values")) {
		site_values(count);
	} else if (!strcmp(argv[1], "signed")) {
		for (long turn = 0; turn < 2 * count; turn++)
			syscall(turn % 2 ? SYS_getppid : -7L);
	} else if (!strcmp(argv[1], "spread")) {
		for (long turn = 0; turn < count; turn++)
			syscall(SYS_getppid, turn);
	} else if (!strcmp(argv[1], "writes")) {
		site_writes(count);
	} else {
		errx(2, "no such mode");
	}
	return 0;
}
