// SPDX-License-Identifier: GPL-2.0
/*
 * The reader of recordings, and the reports and diffs behind it.
 *
 * No mutation would get past the checksums, so an input holds bare payloads and
 * is packed here. Its first byte chooses the view, and its second the question.
 * Each chunk is then a byte for its type and flags, two for its size, and its
 * payload. seeds.py writes the same form.
 */
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "harness.h"
#include "recording/format.h"

#define TYPE_BITS 0x0f
#define AS_STORED 0x40 /* its first byte is the payload's size, and the rest goes to zstd */
#define AS_IS 0x80 /* into the file, without a header; if first, without the file's too */

/* A few bytes can claim 65,536 rows, which take long and show no more than these do. */
#define MOST_ROWS 300

static const char *const questions[] = {
	"report -i @",
	"report -i @ --json",
	"report -i @ --wide --histogram --worst 3",
	"report -i @ --json --histogram --worst 3 --top 2",
	"report -i @ --by stack --wide",
	"report -i @ --by thread,cgroup,cpu,host --json",
	"report -i @ --by process,caller --top 1",
	"report -i @ --by type --json",
	"report -i @ --by address,holder,holder_caller --wide",
	"report -i @ --by holder --json",
	"report -i @ --by syscall,errno --json",
	"report -i @ --by waker,lock,cause",
	"report -i @ --interval 1s",
	"report -i @ --interval 100d --json",
	"report -i @ --interval 2s --from 1s --to 9s --json",
	"report -i @ --lock a*,b.c,0x10 --caller f* --type mutex,rwsem",
	"report -i @ --pid 1,2 --tid 1,2 --comm a,b --cgroup /a --cpu 0-3",
	"report -i @ --only stack=f,…x..y --not thread=1,a* --only cgroup_name=- --by comm",
	"report -i @ --only waker=a --not cause=poll --only idle=no --format html",
	"report -i @ --not errno=2,ENOMEM --only type=anon --not caller=f(char*),g",
	"report -i @ --only holder_caller=f --not address=0x10 --only host=h --json",
	"report -i @ @ --by thread --json",
	"report -i @ --format csv --by thread,stack",
	"report -i @ --format folded",
	"report -i @ --format pprof",
	"report -i @ --format html",
	"report -i @ --format prometheus",
	"report -i @ --by arg:a,arg:b --sum arg:a --where a!=1,x* --histogram --json",
	"diff @ % --by arg:b --sum arg:a --format html",
	"diff @ @",
	"diff @ % --json",
	"diff % @ --by stack --totals --check",
	"diff --old @ % --new % @ --by thread,caller --json",
	"diff @ % --by cpu,cgroup --same-build --to 5s",
};

struct packer {
	GByteArray *file;
	uint32_t sequence;
	uint64_t checksum;
};

static void put_stored(struct packer *packer, uint32_t type, const void *stored, size_t stored_size,
		       size_t size)
{
	struct chunk_header header = { htole32(type), htole32(packer->sequence++),
				       htole32(stored_size), htole32(size) };

	packer->checksum = XXH64(stored, stored_size, packer->checksum);
	header.stored_checksum = htole64(packer->checksum);
	header.checksum = header_checksum(&header);
	g_byte_array_append(packer->file, (const void *)&header, sizeof(header));
	g_byte_array_append(packer->file, stored, stored_size);
}

static void put_payload(struct packer *packer, uint32_t type, const uint8_t *data, size_t size)
{
	static uint8_t payload[UINT16_MAX], stored[ZSTD_COMPRESSBOUND(UINT16_MAX)];
	static ZSTD_CCtx *zstd;
	bool is_table = type == CHUNK_FRAMES || type == CHUNK_TASKS || type == CHUNK_EVENTS;
	uint32_t rows = is_table && size >= sizeof(rows) ? load_le32(data) : 0;

	memcpy(payload, data, size);
	if (rows > MOST_ROWS && rows <= MAX_TABLE_ROWS)
		memcpy(payload, &(uint32_t){ htole32(1 + rows % MOST_ROWS) }, sizeof(rows));
	zstd = zstd ?: ZSTD_createCCtx();
	put_stored(packer, type, stored,
		   ZSTD_compressCCtx(zstd, stored, sizeof(stored), payload, size, -5), size);
}

/* Leaves out the chunks of events past the first @event_chunks. */
static GByteArray *pack(const uint8_t *data, size_t size, size_t event_chunks)
{
	struct file_header header = { RECORDING_MAGIC, htole32(RECORDING_VERSION) };
	struct packer packer = { g_byte_array_new() };

	header.checksum = header_checksum(&header);
	if (!size || !(*data & AS_IS))
		g_byte_array_append(packer.file, (const void *)&header, sizeof(header));
	for (size_t at = 0, length; at + 3 <= size; at += 3 + length) {
		const uint8_t *body = data + at + 3;
		uint32_t type = data[at] & TYPE_BITS;

		length = MIN((size_t)(data[at + 1] | data[at + 2] << 8), size - at - 3);
		if (type == CHUNK_EVENTS && !event_chunks)
			continue;
		event_chunks -= type == CHUNK_EVENTS;
		if (data[at] & AS_IS)
			g_byte_array_append(packer.file, body, length);
		else if ((data[at] & AS_STORED) && length)
			put_stored(&packer, type, body + 1, length - 1, *body);
		else
			put_payload(&packer, type, body, length);
	}
	return packer.file;
}

/* Returns a path to a new file, and adds its descriptor to @open_files. */
static char *store(const GByteArray *file, GArray *open_files)
{
	int fd = memfd_create("recording", MFD_CLOEXEC);

	g_assert(fd >= 0 && write(fd, file->data, file->len) == file->len);
	g_array_append_val(open_files, fd);
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

/* In a question, @ is the recording, and % the same with fewer events. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GArray) open_files = g_array_new(FALSE, FALSE, sizeof(int));
	g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) words = NULL;

	if (size < 2)
		return 0;
	words = g_strsplit(questions[data[1] % G_N_ELEMENTS(questions)], " ", -1);
	for (char **word = words; *word; word++) {
		g_autoptr(GByteArray) file = NULL;

		if (strchr("@%", **word))
			file = pack(data + 2, size - 2, **word == '@' ? SIZE_MAX : 1);
		g_ptr_array_add(argv, file ? store(file, open_files) : g_strdup(*word));
	}
	if (data[0] % (view_count + 1) < view_count)
		g_ptr_array_insert(argv, 1, g_strdup(views[data[0] % (view_count + 1)]->name));
	g_ptr_array_add(argv, NULL);

	run_checked(strcmp(*words, "diff") ? &report_command : &diff_command, (char **)argv->pdata);
	for (size_t i = 0; i < open_files->len; i++)
		close(g_array_index(open_files, int, i));
	return 0;
}
