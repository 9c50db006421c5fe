// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include <bpf/btf.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "kernel_names/lock_names.h"

#define MUTEX .type = SAMPTRACE_LOCK_MUTEX
#define RWSEM .type = SAMPTRACE_LOCK_RWSEM_READ
#define RWLOCK .type = SAMPTRACE_LOCK_RWLOCK_WRITE

#define STATIC(symbol, at) .home = SAMPTRACE_HOME_STATIC, .name = symbol, .offset = at
#define PERCPU(at) .home = SAMPTRACE_HOME_PERCPU, .offset = at
#define SLAB(cache, size, at) \
	.home = SAMPTRACE_HOME_SLAB, .name = cache, .object_size = size, .offset = at

#define assert_name(expected, ...)                                                              \
	do {                                                                                    \
		g_autofree char *name_ = lock_name(namer, &(struct lock_place){ __VA_ARGS__ }); \
                                                                                                \
		assert_string_equal(name_, expected);                                           \
	} while (0)

#define STRUCT(btf, name, size, ...) \
	add_struct(btf, name, size, (const struct field[]){ __VA_ARGS__, { 0 } })

struct field {
	const char *name;
	int type;
	int offset;
};

static char *root;
static struct run run;
static struct lock_namer *namer;
static struct btf *core;
static int integer, spinlock, mutex, rwsem, wait_queue, inode;

static char *make_path(const char *name)
{
	char *path = g_build_filename(root, name, NULL);
	g_autofree char *directory = g_path_get_dirname(path);

	assert_int_equal(g_mkdir_with_parents(directory, 0700), 0);
	return path;
}

static void put(const char *name, const void *data, ssize_t size)
{
	g_autofree char *path = make_path(name);

	assert_true(g_file_set_contents_full(path, data, size, 0, 0600, NULL));
}

static void delete_file(const char *name)
{
	g_autofree char *path = make_path(name);

	assert_int_equal(remove(path), 0);
}

static void put_btf(const char *name, const struct btf *btf)
{
	g_autofree char *path = g_strconcat("sys/kernel/btf/", name, NULL);
	uint32_t size;
	const void *data = btf__raw_data(btf, &size);

	put(path, data, size);
}

static void add_cache(const char *name, const char *red_zone)
{
	g_autofree char *path = g_strconcat("sys/kernel/slab/", name, "/red_zone", NULL);

	put(path, red_zone, -1);
}

static void add_merged(const char *directory, const char *names)
{
	g_auto(GStrv) aliases = g_strsplit(names, " ", 0);

	add_cache(directory, "0\n");
	for (int i = 0; aliases[i]; i++) {
		g_autofree char *path = g_strconcat(root, "/sys/kernel/slab/", aliases[i], NULL);

		assert_int_equal(symlink(directory, path), 0);
	}
}

static int add_struct(struct btf *btf, const char *name, int size, const struct field *field)
{
	int id = btf__add_struct(btf, name, size);

	for (; field->type; field++)
		assert_int_equal(
			btf__add_field(btf, field->name, field->type, field->offset * 8, 0), 0);
	return id;
}

static void add_function(struct btf *btf, const char *name, int pointee)
{
	int pointer = btf__add_ptr(btf, btf__add_const(btf, pointee));
	int prototype = btf__add_func_proto(btf, 0);

	btf__add_func_param(btf, "object", pointer);
	assert_true(btf__add_func(btf, name, BTF_FUNC_GLOBAL, prototype) > 0);
}

static void add_locks(void)
{
	int raw;

	integer = btf__add_int(core, "int", 4, BTF_INT_SIGNED);
	raw = STRUCT(core, "raw_spinlock", 4, { "raw_lock", integer });
	spinlock =
		btf__add_typedef(core, "spinlock_t", STRUCT(core, "spinlock", 4, { "rlock", raw }));
	mutex = STRUCT(core, "mutex", 32, { "owner", integer }, { "wait_lock", raw, 8 });
	rwsem = STRUCT(core, "rw_semaphore", 40, { "count", integer }, { "wait_lock", raw, 20 });
	wait_queue = STRUCT(core, "wait_queue_head", 24, { "lock", spinlock });
	add_function(core, "__wake_up", wait_queue);
}

static void add_objects(void)
{
	int qrwlock = STRUCT(core, "qrwlock", 8, { "cnts", integer }, { "wait_lock", spinlock, 4 });
	int rwlock =
		btf__add_typedef(core, "rwlock_t", STRUCT(core, NULL, 8, { "raw_lock", qrwlock }));
	int hidden = STRUCT(core, NULL, 200, { "mmap_lock", rwsem, 112 });
	int sock = STRUCT(core, "sock", 760, { "sk_callback_lock", rwlock, 64 });
	int fs = STRUCT(core, "fs_struct", 56, { "users", integer }, { "lock", spinlock, 4 });
	int mark = STRUCT(core, "mark", 60, { "lock", spinlock, 4 }, { "own", spinlock, 8 });
	int tty = STRUCT(core, "tty", 700, { "lock", mutex, 64 });
	int port = STRUCT(core, "port", 600, { "lock", mutex, 64 });

	inode = STRUCT(core, "inode", 600, { "i_lock", spinlock, 136 }, { "i_rwsem", rwsem, 160 });
	STRUCT(core, "shmem_inode_info", 720, { "lock", spinlock }, { "vfs_inode", inode, 120 });
	STRUCT(core, "mm_struct", 200, { NULL, hidden });
	STRUCT(core, "inet_sock", 970, { "sk", sock });
	STRUCT(core, "unix_sock", 1024, { "sk", sock }, { "lock", spinlock, 900 });
	STRUCT(core, "anon_vma_chain", 64, { "vma", integer });
	STRUCT(core, "pipe_inode_info", 168, { "mutex", mutex }, { "rd_wait", wait_queue, 32 });
	STRUCT(core, "list_lru_node", 64, { "lock", spinlock });
	add_function(core, "set_fs_pwd", fs);
	add_function(core, "put_mark", mark);
	add_function(core, "tty_lock", tty);
	add_function(core, "port_lock", port);
	add_function(core, "line_lock",
		     STRUCT(core, "line", 800, { "tty", btf__add_ptr(core, tty) },
			    { "lock", mutex, 64 }));
}

static void add_memory(void)
{
	int zone = STRUCT(core, "zone", 1000, { "lock", spinlock, 640 });
	int lruvec = STRUCT(core, "lruvec", 100, { "lru_lock", spinlock, 80 });

	STRUCT(core, "pglist_data", 4000, { "node_zones", btf__add_array(core, integer, zone, 3) },
	       { "kswapd_wait", wait_queue, 3000 }, { "__lruvec", lruvec, 3200 });
}

static void add_variables(void)
{
	int rq = STRUCT(core, "rq", 256, { "__lock", spinlock }, { "dl_lock", spinlock, 64 });
	int base = STRUCT(core, "timer_base", 64, { "lock", spinlock });
	int runqueues = btf__add_var(core, "runqueues", 1, rq);
	int bases = btf__add_var(core, "timer_bases", 0, btf__add_array(core, integer, base, 2));
	int plain = btf__add_var(core, "stat_lock", 0, spinlock);

	btf__add_var(core, "log_state", 0, STRUCT(core, "log", 64, { "wait", wait_queue, 24 }));
	btf__add_datasec(core, ".data..percpu", 0x2000);
	btf__add_datasec_var_info(core, runqueues, 0x1000, 256);
	btf__add_datasec_var_info(core, bases, 0x1100, 128);
	btf__add_datasec_var_info(core, plain, 0x1200, 4);
}

static int set_up(void **state)
{
	root = g_dir_make_tmp("lock-names-XXXXXX", NULL);
	core = btf__new_empty();
	add_locks();
	add_objects();
	add_memory();
	add_variables();
	put_btf("vmlinux", core);
	put("proc/kallsyms",
	    "0000000000000000 A __per_cpu_start\n"
	    "0000000000001000 A runqueues\n"
	    "0000000000001100 A timer_bases\n"
	    "0000000000001200 A stat_lock\n"
	    "0000000000001800 A untyped.3\n"
	    "0000000000002000 A __per_cpu_end\n"
	    "ffffffff81000000 T _stext\n"
	    "ffffffffc0000000 t fixture_run\t[fixture]\n"
	    "0000000000002080 a second\t[fixture]\n"
	    "0000000000002040 a first\t[fixture]\n",
	    -1);
	namer = lock_namer_new(root, &run);
	return 0;
}

static int remove_file(const char *path, const struct stat *info, int flag, struct FTW *walk)
{
	return remove(path);
}

static int tear_down(void **state)
{
	int status = nftw(root, remove_file, 8, FTW_DEPTH | FTW_PHYS);

	lock_namer_free(namer);
	run_clear(&run);
	btf__free(core);
	g_free(root);
	return status;
}

static void assert_one_warning(const char *part)
{
	assert_non_null(run.warnings);
	assert_int_equal(run.warnings->len, 1);
	assert_contains(run.warnings->pdata[0], part);
}

static void test_statics(void **state)
{
	assert_name("tasklist_lock", STATIC("tasklist_lock", 0), RWLOCK);
	assert_name("table+0x18", STATIC("table.12", 24));
	assert_name("log_state.wait.lock", STATIC("log_state", 24));
	assert_name("log_state+0x18", STATIC("log_state", 24), MUTEX);
	assert_name("fixture:big_lock", STATIC("big_lock", 0), .module = "fixture");
	assert_name("fixture:log_state+0x18", STATIC("log_state", 24), .module = "fixture");
	assert_name("function.lock", STATIC("function.lock.llvm.123", 0));
	assert_name("vmlinux:unnamed_dev_ida", STATIC("unnamed_dev_ida", 0));
	assert_null(run.warnings);
	assert_name("unnamed@f", STATIC(NULL, 0), .caller = "f");
	assert_one_warning("CONFIG_KALLSYMS_ALL");
}

static void test_percpu(void **state)
{
	delete_file("proc/kallsyms");
	assert_name("rq_lock", PERCPU(0x1000));
	assert_name("runqueues.dl_lock", PERCPU(0x1040));
	assert_name("timer_bases.lock", PERCPU(0x1100));
	assert_name("timer_bases.lock", PERCPU(0x1140));
	assert_name("stat_lock", PERCPU(0x1200));
	assert_null(run.warnings);
	assert_name("unnamed", PERCPU(0x1204));
	assert_one_warning("/proc/kallsyms cannot be read");
}

static void test_percpu_from_symbols(void **state)
{
	assert_name("untyped+0x10", PERCPU(0x1810));
	assert_name("unnamed", PERCPU(0x2010));
	assert_name("fixture:first+0x8", PERCPU(0x2048));
	assert_name("fixture:second", PERCPU(0x2080));
	assert_name("unnamed", PERCPU(0x2100));
	assert_name("unnamed@f", PERCPU(0x9000), .caller = "f");
	assert_name("per_cpu_pages.lock", PERCPU(0x9000), .caller = "drain_pages_zone");
	assert_null(run.warnings);
}

/* As on arm64, where they have kernel addresses, and the module gives the symbol. */
static void test_percpu_among_other_data(void **state)
{
	const uint64_t base = 0xffff800081a40000;

	put("proc/kallsyms",
	    "ffff800080010000 T _stext\nffff800081a40000 D __per_cpu_start\n"
	    "ffff800081a41800 D untyped\nffff800081a42000 D __per_cpu_end\n"
	    "ffff800081a42000 D other_data\nffff800081a42080 d second\t[fixture]\n",
	    -1);
	assert_name("rq_lock", PERCPU(base + 0x1000), .name = "runqueues");
	assert_name("runqueues.dl_lock", PERCPU(base + 0x1040), .name = "runqueues",
		    .in_symbol = 0x40);
	assert_name("untyped+0x10", PERCPU(base + 0x1810), .name = "untyped", .in_symbol = 0x10);
	assert_name("fixture:second", PERCPU(base + 0x2080), .name = "other_data",
		    .in_symbol = 0x80);
	assert_name("unnamed", PERCPU(base + 0x9000), .name = "other_data", .in_symbol = 0x7000);
	assert_null(run.warnings);
}

static void test_percpu_with_module_types(void **state)
{
	struct btf *module = btf__new_empty_split(core);

	btf__add_var(module, "second", 0, STRUCT(module, "pair", 16, { "lock", spinlock, 8 }));
	put_btf("fixture", module);
	btf__free(module);
	assert_name("fixture:second.lock", PERCPU(0x2088));
	assert_name("unnamed", PERCPU(0x2090));
}

static void test_hidden_addresses(void **state)
{
	put("proc/kallsyms",
	    "0000000000000000 A __per_cpu_start\n0000000000000000 A untyped\n"
	    "0000000000000000 A __per_cpu_end\n",
	    -1);
	assert_name("rq_lock", PERCPU(0x1000));
	assert_name("unnamed", PERCPU(0x1810));
	assert_one_warning("kptr_restrict");
}

static void test_members(void **state)
{
	add_cache("mm_struct", "0\n");
	add_cache("inode_cache", "0\n");
	add_cache("shmem_inode_cache", "0\n");
	assert_name("mm_struct.mmap_lock", SLAB("mm_struct", 1300, 112), RWSEM);
	assert_name("mm_struct.mmap_lock.wait_lock", SLAB("mm_struct", 1300, 132));
	assert_name("inode.i_rwsem", SLAB("inode_cache", 600, 160), RWSEM);
	assert_name("inode.i_rwsem", SLAB("shmem_inode_cache", 720, 280), RWSEM);
	assert_name("shmem_inode_info.lock", SLAB("shmem_inode_cache", 720, 0));
	assert_null(run.warnings);
}

static void test_type_offset_and_size_must_match(void **state)
{
	add_cache("inode_cache", "0\n");
	assert_name("inode_cache+160@f", SLAB("inode_cache", 600, 160), MUTEX, .caller = "f");
	assert_name("inode_cache+164@?", SLAB("inode_cache", 600, 164), RWSEM);
	assert_name("inode_cache+160@?", SLAB("inode_cache", 592, 160), RWSEM);
	assert_name("inode_cache+160@?", SLAB("inode_cache", 700, 160), RWSEM);
	assert_name("inode_cache+160@?", SLAB("inode_cache", 600, 160), .type = 99);
}

static void test_merged_caches(void **state)
{
	add_merged(":A-0001024", "PING UNIX");
	add_merged(":A-0000064", "anon_vma_chain fs_cache mark");
	assert_name("unix_sock.lock", SLAB("PING", 1024, 900));
	assert_name("sock.sk_callback_lock", SLAB("PING", 1024, 64), RWLOCK);
	assert_name("sock.sk_callback_lock.wait_lock", SLAB("PING", 1024, 68));
	assert_name("mark.own", SLAB("anon_vma_chain", 64, 8));
	assert_name("slab-64+4@f", SLAB("anon_vma_chain", 64, 4), .caller = "f");
	assert_name("fs_struct.lock", SLAB("anon_vma_chain", 64, 4), .caller = "set_fs_pwd");
	assert_name("mark.lock", SLAB("anon_vma_chain", 64, 4), .caller = "put_mark.isra.0");
}

static void test_unidentified_alias(void **state)
{
	add_merged(":A-0000064", "fs_cache mystery");
	add_merged(":A-0001024", "UNIX enigma");
	/* The mystery may be struct mark, which has no cache of its own here. */
	assert_name("slab-64+4@f", SLAB("fs_cache", 64, 4), .caller = "f");
	assert_name("mark.lock", SLAB("fs_cache", 64, 4), .caller = "put_mark");
	assert_name("unix_sock.lock", SLAB("UNIX", 1024, 900), .caller = "f");
	assert_name("slab-1024+900@__wake_up", SLAB("UNIX", 1024, 900), .caller = "__wake_up");
	assert_name("slab-1024+900@?", SLAB("UNIX", 1024, 900));
	assert_null(run.warnings);
}

static void test_module_without_btf(void **state)
{
	add_merged(":A-0001024", "UNIX fixture_object");
	assert_name("slab-1024+900@f", SLAB("UNIX", 1024, 900), .caller = "f",
		    .caller_module = "fixture");
	assert_one_warning("module fixture");
}

static void test_module_btf(void **state)
{
	struct btf *module = btf__new_empty_split(core);

	STRUCT(module, "fixture_object", 48, { "lock", mutex, 8 });
	STRUCT(module, "ext4_inode_info", 1100, { "vfs_inode", inode, 300 });
	put_btf("test_fixture", module);
	put_btf("ext4", module);
	btf__free(module);
	add_merged(":0000048", "Acpi-Namespace fixture_object");
	add_cache("ext4_inode_cache", "0\n");
	assert_name("fixture_object.lock", SLAB("Acpi-Namespace", 48, 8), MUTEX, .caller = "f",
		    .caller_module = "test_fixture");
	assert_name("inode.i_lock", SLAB("ext4_inode_cache", 1100, 436), .caller = "iput");
	assert_null(run.warnings);
}

static void test_kmalloc_by_known_caller(void **state)
{
	add_cache("kmalloc-cg-192", "0\n");
	add_cache("kmalloc-192", "0\n");
	add_cache("kmalloc-256", "0\n");
	assert_name("pipe_inode_info.mutex", SLAB("kmalloc-cg-192", 192, 0), MUTEX,
		    .caller = "pipe_read.cold");
	assert_name("pipe_inode_info.mutex.wait_lock", SLAB("kmalloc-cg-192", 192, 8),
		    .caller = "pipe_write");
	assert_name("kmalloc-256+0@pipe_read", SLAB("kmalloc-256", 256, 0), MUTEX,
		    .caller = "pipe_read");
	assert_name("kmalloc-cg-192+0@pipe", SLAB("kmalloc-cg-192", 192, 0), MUTEX,
		    .caller = "pipe");
	assert_name("kmalloc-cg-192+0@pipe_read", SLAB("kmalloc-cg-192", 192, 0), MUTEX,
		    .caller = "pipe_read", .caller_module = "usb");
	assert_name("list_lru_node.lock", SLAB("kmalloc-256", 256, 128), .caller = "list_lru_add");
}

/* On arm64's Linux 6.1, the classes start with 128 and 256. */
static void test_kmalloc_without_small_classes(void **state)
{
	add_cache("kmalloc-128", "0\n");
	add_cache("kmalloc-256", "0\n");
	assert_name("pipe_inode_info.mutex", SLAB("kmalloc-256", 256, 0), MUTEX,
		    .caller = "pipe_read");
	assert_name("mark.own", SLAB("kmalloc-128", 128, 8), .caller = "put_mark");
	assert_name("kmalloc-256+8@put_mark", SLAB("kmalloc-256", 256, 8), .caller = "put_mark");
}

static void test_kmalloc_by_prototype(void **state)
{
	add_cache("kmalloc-32", "0\n");
	add_cache("kmalloc-1k", "0\n");
	add_cache("kmalloc-2k", "0\n");
	add_cache("kmalloc-rnd-12-1k", "0\n");
	add_cache("kmalloc-rnd-07-2k", "0\n");
	add_cache("port_cache", "0\n");
	assert_name("tty.lock", SLAB("kmalloc-1k", 1024, 64), MUTEX, .caller = "tty_lock");
	assert_name("kmalloc-2k+64@tty_lock", SLAB("kmalloc-2k", 2048, 64), MUTEX,
		    .caller = "tty_lock");
	assert_name("kmalloc-1k+64@port_lock", SLAB("kmalloc-1k", 1024, 64), MUTEX,
		    .caller = "port_lock");
	assert_name("kmalloc-1k+64@line_lock", SLAB("kmalloc-1k", 1024, 64), MUTEX,
		    .caller = "line_lock");
	assert_name("kmalloc-32+0@__wake_up", SLAB("kmalloc-32", 32, 0), .caller = "__wake_up");
	assert_name("tty.lock", SLAB("kmalloc-rnd-12-1k", 1024, 64), MUTEX, .caller = "tty_lock");
	assert_name("kmalloc-2k+64@tty_lock", SLAB("kmalloc-rnd-07-2k", 2048, 64), MUTEX,
		    .caller = "tty_lock");
}

static void test_red_zones(void **state)
{
	add_cache("inode_cache", "1\n");
	assert_name("inode_cache+136@?", SLAB("inode_cache", 600, 136));
	assert_one_warning("red zones");
}

static void test_caches_come_and_go(void **state)
{
	add_cache("mm_struct", "0\n");
	assert_name("my_cache+8@?", SLAB("my cache", 64, 8));
	add_cache("inode_cache", "0\n");
	assert_name("inode.i_lock", SLAB("inode_cache", 600, 136));
}

static void test_no_slab_directory(void **state)
{
	assert_name("inode_cache+136@?", SLAB("inode_cache", 600, 136));
	assert_one_warning("/sys/kernel/slab");
}

static void test_nodes(void **state)
{
	assert_name("zone.lock", .home = SAMPTRACE_HOME_NODE, .offset = 2640);
	assert_name("lruvec.lru_lock", .home = SAMPTRACE_HOME_NODE, .offset = 3280);
	assert_name("pglist_data.kswapd_wait.lock", .home = SAMPTRACE_HOME_NODE, .offset = 3000);
	assert_name("pglist_data+3640@?", .home = SAMPTRACE_HOME_NODE, .offset = 3640);
}

static void assert_page_table_lock_in(const char *name)
{
	STRUCT(core, name, 64, { "ptl", spinlock, 40 });
	put_btf("vmlinux", core);
	assert_name("page.ptl", .home = SAMPTRACE_HOME_PAGE, .offset = 40);
	assert_name("page+8@?", .home = SAMPTRACE_HOME_PAGE, .offset = 8);
}

static void test_page(void **state)
{
	assert_page_table_lock_in("page");
}

static void test_ptdesc(void **state)
{
	assert_page_table_lock_in("ptdesc");
}

static void test_unknown_memory(void **state)
{
	assert_name("unnamed", .home = SAMPTRACE_HOME_UNKNOWN);
	assert_name("unnamed@f", .caller = "f.constprop.0.isra.0");
	assert_name("futex_hash_bucket.lock", .caller = "futex_wake");
	assert_name("bpf_htab.buckets.raw_lock", .type = SAMPTRACE_LOCK_RQSPINLOCK,
		    .caller = "htab_map_update_elem");
	assert_name("unnamed@futex_wake", MUTEX, .caller = "futex_wake");
	assert_name("(overflow)", .home = SAMPTRACE_HOME_OVERFLOW, .caller = "futex_wake");
}

static void assert_falls_back(void)
{
	add_cache("inode_cache", "0\n");
	assert_name("tasklist_lock", STATIC("tasklist_lock", 0));
	assert_null(run.warnings);
	assert_name("inode_cache+136@iput", SLAB("inode_cache", 600, 136), .caller = "iput");
	assert_name("pglist_data+640@?", .home = SAMPTRACE_HOME_NODE, .offset = 640);
	assert_name("rq_lock", PERCPU(0x1000));
	assert_name("timer_bases+0x40", PERCPU(0x1140));
	assert_name("sock.sk_lock", SLAB("TCP", 2048, 152), .type = SAMPTRACE_LOCK_SOCKET);
	assert_name("page.PG_locked", .home = SAMPTRACE_HOME_PAGE, .type = SAMPTRACE_LOCK_PAGE);
	assert_name("(overflow)", .home = SAMPTRACE_HOME_OVERFLOW, .type = SAMPTRACE_LOCK_PAGE);
	assert_one_warning("CONFIG_DEBUG_INFO_BTF");
}

static void test_no_btf(void **state)
{
	delete_file("sys/kernel/btf/vmlinux");
	assert_falls_back();
}

static void test_damaged_btf(void **state)
{
	put("sys/kernel/btf/vmlinux", "This file is long enough for a header.", -1);
	assert_falls_back();
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_statics),
		TEST(test_percpu),
		TEST(test_percpu_from_symbols),
		TEST(test_percpu_among_other_data),
		TEST(test_percpu_with_module_types),
		TEST(test_hidden_addresses),
		TEST(test_members),
		TEST(test_type_offset_and_size_must_match),
		TEST(test_merged_caches),
		TEST(test_unidentified_alias),
		TEST(test_module_without_btf),
		TEST(test_module_btf),
		TEST(test_kmalloc_by_known_caller),
		TEST(test_kmalloc_without_small_classes),
		TEST(test_kmalloc_by_prototype),
		TEST(test_red_zones),
		TEST(test_caches_come_and_go),
		TEST(test_no_slab_directory),
		TEST(test_nodes),
		TEST(test_page),
		TEST(test_ptdesc),
		TEST(test_unknown_memory),
		TEST(test_no_btf),
		TEST(test_damaged_btf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
