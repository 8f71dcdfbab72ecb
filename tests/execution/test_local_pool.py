import os

from bench.execution.local_pool import LocalWorkerPool


def test_worker_is_not_restarted_after_allocating_400_mb():
    def allocate_and_get_pid(byte_count, runtime):
        from loky import process_executor

        process_executor._MEMORY_LEAK_CHECK_DELAY = 0  # check after every job
        process_executor.retained_bytes = b"x" * byte_count
        return os.getpid()

    pool = LocalWorkerPool(1, 1, 1, "cpu")
    try:
        pids = {pool.submit(allocate_and_get_pid, count).result() for count in (0, 4 * 10**8, 0)}
    finally:
        pool.close()
    assert len(pids) == 1
