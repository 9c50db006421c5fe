// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "checks.h"
#include "source/relay.h"

#define CPUS 4

static void note(void *context, const struct samptrace_header *record)
{
	const uint8_t *bytes = (const void *)record;

	for (size_t i = sizeof(*record); i < record->size; i++)
		assert_int_equal(bytes[i], (uint8_t)record->sequence);
	g_array_append_vals(context, record, 1);
}

static void append_record(GByteArray *chunk, uint16_t cpu, uint32_t sequence, uint64_t time)
{
	struct samptrace_header header = { .size = sizeof(header) + sequence % 5 * 8,
					   .cpu = cpu,
					   .sequence = sequence,
					   .time = time };

	g_byte_array_append(chunk, (const void *)&header, sizeof(header));
	for (size_t i = sizeof(header); i < header.size; i++)
		g_byte_array_append(chunk, &(uint8_t){ sequence }, 1);
}

static void merge(struct merger *merger, struct batch *batch, uint64_t complete_until)
{
	batch->complete_until = complete_until;
	merger_add(merger, batch);
	batch_free(batch);
}

#define RECORD(seen, i) g_array_index(seen, struct samptrace_header, i)

static void holds_records_until_their_time_is_complete(void **state)
{
	g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(struct samptrace_header));
	struct merger merger = { .take = note, .context = seen };
	struct batch *batch = batch_new();
	GByteArray *chunk = g_byte_array_new();

	for (uint32_t i = 0; i < 4; i++)
		append_record(chunk, 0, i, 10 * i);
	g_ptr_array_add(batch->chunks, chunk);
	g_ptr_array_add(batch->chunks, g_byte_array_new());
	merge(&merger, batch, 10);
	assert_int_equal(seen->len, 2);
	/* A round that could not empty a buffer vouches for less than the one before it. */
	merge(&merger, batch_new(), 0);
	merge(&merger, batch_new(), 19);
	assert_int_equal(seen->len, 2);
	merge(&merger, batch_new(), 20);
	assert_int_equal(seen->len, 3);
	merger_clear(&merger);
	assert_int_equal(seen->len, 3);
}

/* A record is stamped up to @delay before it is written, and others can overtake it meanwhile. */
static void merge_random_rounds(uint32_t delay)
{
	g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(struct samptrace_header));
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct merger merger = { .take = note, .context = seen };
	uint32_t written = 0;
	g_autofree bool *found = NULL;

	for (uint64_t start = 100; start < 10000; start += 50) {
		struct batch *batch = batch_new();

		for (uint16_t cpu = 0; cpu < CPUS; cpu++) {
			GByteArray *chunk = g_byte_array_new();

			for (uint64_t now = start;
			     (now += g_rand_int_range(random, 0, 2 + 30 * cpu)) < start + 50;)
				append_record(chunk, cpu, written++,
					      now - g_rand_int_range(random, 0, delay + 1));
			g_ptr_array_add(batch->chunks, chunk);
		}
		merge(&merger, batch, start - 20);
	}
	merge(&merger, batch_new(), UINT64_MAX);
	assert_true(g_queue_is_empty(&merger.chunks));

	assert_int_equal(seen->len, written);
	found = g_new0(bool, written);
	for (size_t i = 0; i < seen->len; i++) {
		assert_false(found[RECORD(seen, i).sequence]);
		found[RECORD(seen, i).sequence] = true;
		assert_true(!i || RECORD(seen, i - 1).time <= RECORD(seen, i).time);
		if (i && RECORD(seen, i - 1).time == RECORD(seen, i).time)
			assert_true(RECORD(seen, i - 1).sequence < RECORD(seen, i).sequence);
	}
}

static void gives_each_record_once_and_in_order(void **state)
{
	merge_random_rounds(0);
}

static void orders_records_that_were_overtaken_on_their_cpu(void **state)
{
	merge_random_rounds(15);
}

static void reads_records_that_come_in_parts(void **state)
{
	g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(struct samptrace_header));
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct merger merger = { .take = note, .context = seen };
	struct relay relay = { .cpu_count = 1,
			       .cpus = g_new(struct relay_cpu, 1),
			       .scratch = g_malloc(8 << 20) };
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	relay.cpus[0] = (struct relay_cpu){ ends[0], g_byte_array_new() };
	for (uint32_t i = 0; i < 50; i++)
		append_record(bytes, 0, i, i);
	for (size_t at = 0; at < bytes->len; at += 13) {
		struct batch *batch = batch_new();

		assert_true(write(ends[1], bytes->data + at, MIN(13, bytes->len - at)) > 0);
		assert_true(relay_read(&relay, batch, NULL));
		merge(&merger, batch, UINT64_MAX);
	}
	assert_int_equal(seen->len, 50);
	for (size_t i = 0; i < seen->len; i++)
		assert_int_equal(RECORD(seen, i).sequence, i);
	close(ends[1]);
	relay_close(&relay);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(holds_records_until_their_time_is_complete),
		cmocka_unit_test(gives_each_record_once_and_in_order),
		cmocka_unit_test(orders_records_that_were_overtaken_on_their_cpu),
		cmocka_unit_test(reads_records_that_come_in_parts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
