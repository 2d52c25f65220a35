"""Analyses leave the caller's thread settings as they were."""

from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

import difkit
from difkit.threads import one_blas_thread

from support import exam


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_limit_is_lifted_by_the_last_to_leave_whoever_entered_first():
    with threadpool_limits(2, "blas"):
        one_blas_thread.__enter__()
        one_blas_thread.__enter__()
        one_blas_thread.__exit__()
        assert 1 in blas_threads()
        one_blas_thread.__exit__()
        assert blas_threads() == {2}


def test_concurrent_analyses_agree_and_restore_blas():
    scores, group = exam()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: difkit.analyze(scores, group=group), range(16)))
        assert blas_threads() == {2}
    assert all(result.items.equals(results[0].items) for result in results)
