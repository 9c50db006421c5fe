// SPDX-License-Identifier: GPL-2.0
/*
 * The lists cover Linux 6.1, 6.12 and 7.3. Besides the functions that take a lock, they have
 * those that such a function is inlined into, or that it returns to after a tail call.
 */
#include "kernel_names/lock_place.h"

#include <glib.h>
#include <string.h>

static const struct locked_struct locked_structs[] = {
	{ "pipe_inode_info",
	  "anon_pipe_read anon_pipe_write "
	  "pipe_read pipe_write pipe_poll pipe_ioctl pipe_release pipe_fasync pipe_fcntl "
	  "pipe_lock pipe_double_lock pipe_resize_ring pipe_wait_readable pipe_wait_writable "
	  "fifo_open wait_for_partner ipipe_prep opipe_prep iter_file_splice_write "
	  "splice_file_to_pipe splice_from_pipe splice_to_socket" },
	{ "mem_cgroup_per_node",
	  "folio_lruvec_lock folio_lruvec_lock_irq folio_lruvec_lock_irqsave lru_note_cost "
	  "shrink_active_list shrink_inactive_list shrink_lruvec shrink_node move_folios_to_lru "
	  "evict_folios inc_max_seq lru_gen_look_around" },
	{ "kernfs_root",
	  "kernfs_activate kernfs_add_one kernfs_dop_revalidate kernfs_drain "
	  "kernfs_find_and_get_ns kernfs_fop_readdir kernfs_iop_getattr kernfs_iop_lookup "
	  "kernfs_iop_permission kernfs_iop_setattr kernfs_link_sibling kernfs_unlink_sibling "
	  "kernfs_remove __kernfs_remove kernfs_remove_by_name_ns kernfs_remove_self "
	  "kernfs_rename_ns kernfs_setattr kernfs_show kernfs_walk_and_get_ns" },
	{ "eventpoll",
	  "ep_poll_callback ep_poll ep_send_events ep_start_scan ep_done_scan ep_insert ep_modify "
	  "ep_remove_epi ep_clear_and_put __ep_eventpoll_poll eventpoll_release_file "
	  "do_epoll_wait do_epoll_ctl" },
	{ "worker_pool",
	  "__queue_work worker_thread process_one_work create_worker idle_worker_timeout "
	  "idle_cull_fn pool_mayday_timeout rescuer_thread try_to_grab_pending start_flush_work "
	  "__flush_work flush_workqueue_prep_pwqs work_busy wq_worker_sleeping wq_worker_tick" },
	{ "workqueue_struct", "__flush_workqueue drain_workqueue" },
	{ "super_block",
	  "inode_sb_list_add new_inode evict evict_inodes invalidate_inodes drop_pagecache_sb "
	  "do_renameat2 lock_rename lock_rename_child sb_mark_inode_writeback sb_clear_inode_writeback "
	  "wait_sb_inodes sync_inodes_sb iterate_supers trylock_super super_trylock_shared" },
	{ "shmem_sb_info",
	  "shmem_reserve_inode shmem_free_inode shmem_get_inode __shmem_get_inode shmem_link "
	  "shmem_unlink shmem_evict_inode shmem_get_folio_gfp shmem_unused_huge_shrink "
	  "shmem_statfs shmem_inode_acct_block shmem_inode_acct_blocks shmem_recalc_inode" },
	{ "list_lru_node",
	  "list_lru_add list_lru_del list_lru_add_obj list_lru_del_obj list_lru_walk_node "
	  "list_lru_walk_one list_lru_walk_one_irq",
	  .array = true },
	{ "eventfd_ctx", "eventfd_read eventfd_write eventfd_signal_mask" },
	{ "timerfd_ctx", "timerfd_read timerfd_read_iter timerfd_poll do_timerfd_settime "
			 "do_timerfd_gettime" },
	{ "virtio_chan", "req_done p9_virtio_request p9_virtio_zc_request", "9pnet_virtio" },
	{ "journal_s",
	  "start_this_handle jbd2__journal_restart jbd2_journal_extend jbd2_journal_stop "
	  "do_get_write_access jbd2_journal_get_create_access jbd2_journal_dirty_metadata "
	  "jbd2_journal_forget jbd2_journal_file_buffer jbd2_journal_refile_buffer "
	  "jbd2_journal_file_inode jbd2_journal_try_to_free_buffers "
	  "jbd2_journal_commit_transaction jbd2_journal_write_metadata_buffer "
	  "jbd2_log_do_checkpoint jbd2_log_start_commit jbd2_log_wait_commit "
	  "jbd2_complete_transaction kjournald2",
	  "jbd2" },
};

/* Spinlocks in vmalloc() memory, large tables and dynamic per-CPU memory. */
static const struct {
	const char *name;
	const char *functions;
} only_locks[] = {
	{ "futex_hash_bucket.lock",
	  "futex_wake futex_wake_op futex_q_lock futex_wait_setup futex_wait_multiple_setup "
	  "futex_unqueue futex_requeue futex_wait_requeue_pi futex_lock_pi futex_unlock_pi" },
	{ "per_cpu_pages.lock",
	  "free_unref_page free_unref_page_list free_unref_folios rmqueue_pcplist rmqueue "
	  "get_page_from_freelist __alloc_pages_bulk alloc_pages_bulk_noprof drain_pages_zone "
	  "drain_zone_pages decay_pcp_high" },
	{ "vmap_node.busy.lock", "find_vmap_area find_unlink_vmap_area" },
	{ "vmap_node.lazy.lock", "free_vmap_area_noflush" },
};

/* The commonest users of rqspinlocks. */
static const char hash_map_functions[] =
	"htab_lock_bucket htab_map_update_elem htab_map_update_elem_in_place htab_map_delete_elem "
	"htab_lru_map_update_elem htab_lru_map_delete_elem htab_lru_map_delete_node "
	"__htab_lru_percpu_map_update_elem __htab_map_lookup_and_delete_elem "
	"__htab_map_lookup_and_delete_batch";

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at, word)); at += length)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* Another module may have a function of the same name. */
static bool is_caller(const struct lock_place *place, const char *functions, const char *module)
{
	if (!place->caller || (place->caller_module && g_strcmp0(place->caller_module, module)))
		return false;
	return has_word(functions, place->caller);
}

const struct locked_struct *lock_caller_struct(const struct lock_place *place)
{
	for (size_t i = 0; i < G_N_ELEMENTS(locked_structs); i++)
		if (is_caller(place, locked_structs[i].functions, locked_structs[i].module))
			return &locked_structs[i];
	return NULL;
}

const char *lock_caller_only_lock(const struct lock_place *place)
{
	if (place->type == SAMPTRACE_LOCK_RQSPINLOCK && is_caller(place, hash_map_functions, NULL))
		return "bpf_htab.buckets.raw_lock";
	if (place->type != SAMPTRACE_LOCK_SPINLOCK)
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(only_locks); i++)
		if (is_caller(place, only_locks[i].functions, NULL))
			return only_locks[i].name;
	return NULL;
}
