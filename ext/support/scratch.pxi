# Needs: nothing
#
# Working memory for one kernel call.

from cpython.mem cimport PyMem_Calloc, PyMem_Free

cdef enum:
    CACHE_LINE = 64


cdef class Scratch:
    """Hands out zeroed blocks that start on a cache line, and frees them all with itself."""

    cdef void** newest

    cdef void* take(self, size_t count, size_t item) except NULL:
        cdef void** block = <void**>PyMem_Calloc(count + 2 * CACHE_LINE // item + 1, item)
        if block == NULL:
            raise MemoryError(f"no room for {count * item} bytes of working memory")
        block[0] = self.newest
        self.newest = block
        return <void*>((<size_t>(block + 1) + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE)

    def __dealloc__(self):
        cdef void** block
        while self.newest != NULL:
            block = self.newest
            self.newest = <void**>block[0]
            PyMem_Free(block)
