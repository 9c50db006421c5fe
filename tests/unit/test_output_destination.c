// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checks.h"
#include "output/destination.h"
#include "recording/format.h"
#include "recording/recording.h"

#define NOBODY 65534

static void write_word(const struct document *document, FILE *out)
{
	fputs("report", out);
}

static const struct format word_format = { .name = "word", .write = write_word };

static int enter_directory(void **state)
{
	*state = g_dir_make_tmp("samptrace-XXXXXX", NULL);
	umask(022);
	return chdir(*state);
}

/* Removes them, and returns how many there were. */
static int remove_files(void)
{
	g_autoptr(GDir) directory = g_dir_open(".", 0, NULL);
	const char *name;
	int count = 0;

	while ((name = g_dir_read_name(directory)))
		count += !unlink(name);
	return count;
}

static int leave_directory(void **state)
{
	g_autofree char *path = *state;

	remove_files();
	return chdir("/") || rmdir(path);
}

static void create(const char *path, const char *text)
{
	assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
}

static char *contents(const char *path)
{
	char *text;

	assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return text;
}

static mode_t mode_of(const char *path)
{
	struct stat status;

	assert_int_equal(lstat(path, &status), 0);
	return status.st_mode;
}

static void write_to(const char *path)
{
	assert_true(output_check(path, NULL));
	assert_true(output_write(path, &word_format, NULL, NULL));
}

static void creates_one_file(void **state)
{
	g_autofree char *longest = g_strnfill(NAME_MAX, 'n');

	write_to("new");
	assert_makes(contents("new"), "report");
	assert_int_equal(mode_of("new"), S_IFREG | 0644);
	write_to(longest);
	assert_makes(contents(longest), "report");
	assert_int_equal(remove_files(), 2);
}

static void replaces_a_file_and_keeps_its_mode(void **state)
{
	static const mode_t modes[] = { 0600, 0664 };

	for (EACH(mode, modes)) {
		create("old", "something longer");
		assert_int_equal(chmod("old", *mode), 0);
		write_to("old");
		assert_makes(contents("old"), "report");
		assert_int_equal(mode_of("old"), S_IFREG | *mode);
	}
}

static void writes_through_links_and_pipes(void **state)
{
	char text[16] = "";
	int reader;

	create("target", "something longer");
	assert_int_equal(symlink("target", "link"), 0);
	write_to("link");
	assert_true(S_ISLNK(mode_of("link")));
	assert_makes(contents("target"), "report");

	assert_int_equal(mkfifo("pipe", 0600), 0);
	reader = open("pipe", O_RDONLY | O_NONBLOCK);
	write_to("pipe");
	assert_int_equal(read(reader, text, sizeof(text) - 1), 6);
	assert_string_equal(text, "report");
	close(reader);
}

static void fail_to_write(const char *path)
{
	g_autoptr(GError) error = NULL;
	struct rlimit old;
	bool ok;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &old);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 2, old.rlim_max });
	ok = output_write(path, &word_format, NULL, &error);
	setrlimit(RLIMIT_FSIZE, &old);

	assert_false(ok);
	assert_contains(error->message, ": File too large; ");
}

static void failed_write_leaves_the_old_file(void **state)
{
	static const char *const paths[] = { "old", "link", "chain" };

	create("old", "old");
	assert_int_equal(symlink("old", "link") || symlink("./link", "chain"), 0);
	for (EACH(path, paths)) {
		fail_to_write(*path);
		assert_makes(contents("old"), "old");
	}
	assert_int_equal(remove_files(), 3);
}

static void a_link_may_lead_into_a_closed_directory(void **state)
{
	bool is_root = !getuid();

	create("old", "something longer");
	assert_int_equal(symlink("old", "link") || chmod("old", 0666) || chmod(".", 0555), 0);
	/* No directory is closed to root. */
	if (is_root)
		assert_int_equal(setresuid(NOBODY, NOBODY, 0), 0);
	fail_to_write("link");
	assert_makes(contents("old"), "something longer");
	write_to("link");
	assert_makes(contents("old"), "report");
	if (is_root)
		assert_int_equal(setresuid(0, 0, 0), 0);
	assert_int_equal(chmod(".", 0700), 0);
}

static void a_link_to_a_descriptor_reaches_the_open_file(void **state)
{
	int fd = open("open", O_RDWR | O_CREAT, 0600);
	g_autofree char *target = g_strdup_printf("/proc/self/fd/%d", fd);
	char text[16] = "";

	assert_int_equal(symlink(target, "link"), 0);
	write_to("link");
	assert_int_equal(read(fd, text, sizeof(text) - 1), 6);
	close(fd);
}

static int interruption;

static void write_until_interrupted(const struct document *document, FILE *out)
{
	fputs("half", out);
	fflush(out);
	raise(interruption);
}

static void interrupt_report(const char *path)
{
	output_write(path, &(struct format){ .write = write_until_interrupted }, NULL, NULL);
}

static void interrupt_recording(const char *path)
{
	if (recording_create(path, true, NULL))
		raise(interruption);
}

static void assert_dies(void (*action)(const char *path), const char *path)
{
	pid_t child = fork();
	int status;

	if (!child) {
		signal(interruption, SIG_DFL);
		action(path);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(WTERMSIG(status), interruption);
}

static void a_signal_leaves_nothing_behind(void **state)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP };
	static const char *const paths[] = { "new", "old", "link" };

	for (EACH(each, signals)) {
		interruption = *each;
		create("old", "old");
		assert_int_equal(symlink("old", "link"), 0);
		for (EACH(path, paths)) {
			assert_dies(interrupt_report, *path);
			assert_dies(interrupt_recording, *path);
		}
		assert_makes(contents("old"), "old");
		assert_int_equal(remove_files(), 2);
	}
}

static void assert_refused(const char *path, const char *cause)
{
	g_autoptr(GError) error = NULL;

	assert_false(output_check(path, &error));
	assert_contains(error->message, cause);
}

static void bad_places_are_found_beforehand(void **state)
{
	g_autofree char *too_long = g_strnfill(NAME_MAX + 1, 'n');

	assert_true(output_check(NULL, NULL));
	assert_true(output_check("-", NULL));
	create("file", "");
	assert_refused(".", "Is a directory");
	assert_refused("missing/report", "No such file");
	assert_refused("file/report", "Not a directory");
	assert_refused(too_long, "too long");
	assert_int_equal(remove_files(), 1);
}

/* As when -o is typed for -i. */
static void recordings_are_not_overwritten(void **state)
{
	create("recording", RECORDING_MAGIC "and more");
	assert_refused("recording", "is a recording");
	assert_int_equal(symlink("recording", "link"), 0);
	assert_refused("link", "is a recording");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_directory, leave_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(creates_one_file),
		TEST(replaces_a_file_and_keeps_its_mode),
		TEST(writes_through_links_and_pipes),
		TEST(failed_write_leaves_the_old_file),
		TEST(a_link_may_lead_into_a_closed_directory),
		TEST(a_link_to_a_descriptor_reaches_the_open_file),
		TEST(a_signal_leaves_nothing_behind),
		TEST(bad_places_are_found_beforehand),
		TEST(recordings_are_not_overwritten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
