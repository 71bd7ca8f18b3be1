/* The libc calls that are replaced. For any file but the simulated devices they go to the kernel unchanged. */
#include "kfdsim.h"

#include <drm/drm.h>
#include <errno.h>
#include <linux/kfd_ioctl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { NOT_OURS = -1, KFD_DEVICE = 0, DRM_MAJOR = 226 };

/* NOT_OURS, KFD_DEVICE or a render node's minor. Going by name spares any bookkeeping for dup(). */
static int device_of(int fd) {
    char link[40], path[40] = "";
    int saved_errno = errno, minor;
    if (fd < 0) return NOT_OURS;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0) errno = saved_errno;
    if (!strcmp(path, "/dev/kfd")) return KFD_DEVICE;
    return sscanf(path, "/dev/dri/renderD%d", &minor) == 1 ? minor : NOT_OURS;
}

int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    int device = device_of(fd);
    if (device == NOT_OURS || _IOC_TYPE(request) != (device == KFD_DEVICE ? AMDKFD_IOCTL_BASE : DRM_IOCTL_BASE))
        return syscall(SYS_ioctl, fd, request, argument);
    int error = device == KFD_DEVICE ? kfd_ioctl(_IOC_NR(request), argument)
                                     : drm_ioctl(gpu_by_minor(device), _IOC_NR(request), argument);
    if (error) errno = error;
    return error ? -1 : 0;
}

/* GPU and CPU addresses coincide, so VRAM must be accessible even where PROT_NONE is asked. */
void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset) {
    if (device_of(fd) != NOT_OURS) {
        protection = PROT_READ | PROT_WRITE;
        flags = (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        fd = -1;
        offset = 0;
    }
    return (void *)syscall(SYS_mmap, address, length, (long)protection, (long)flags, (long)fd, offset);
}
void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

/* libdrm tells cards apart by device number. */
int fstat(int fd, struct stat *status) {
    int failed = syscall(SYS_fstat, fd, status);
    int minor = failed || status->st_size ? NOT_OURS : device_of(fd);
    if (minor > KFD_DEVICE) {
        status->st_mode = S_IFCHR | (status->st_mode & 0777);
        status->st_rdev = makedev(DRM_MAJOR, minor);
    }
    return failed;
}
int fstat64(int fd, struct stat64 *status) { return fstat(fd, (struct stat *)status); }
