/* Loaded with LD_PRELOAD, it makes calls fail as they do on other file systems. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fail(int error) {
    errno = error;
    return -1;
}

#if defined(NO_LEASES)
int fcntl(int file, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    long argument = va_arg(arguments, long);
    va_end(arguments);
    return command == F_SETLEASE ? fail(EACCES) : syscall(SYS_fcntl, file, command, argument);
}
#else
int flock(int file, int operation) {
#if defined(NFS_LOCKS)
    /* An exclusive lock needs a descriptor that is open for writing. */
    int is_read_only = (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY;
    return is_read_only ? fail(EBADF) : syscall(SYS_flock, file, operation);
#elif defined(NO_LOCKS)
    return fail(ENOLCK);
#elif defined(UNSEEN_LOCKS)
    /* Each machine sees only its own. */
    return 0;
#endif
}
#endif
