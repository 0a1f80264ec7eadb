//go:build unix

package sink

import (
	"context"
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// pipeBuf is PIPE_BUF.
func pipeBuf() int {
	if runtime.GOOS == "linux" {
		return 4096
	}
	return 512
}

// openForStream does not wait for a named pipe's other end.
func openForStream(path string, flag int) (*os.File, error) {
	fd, ok := standardStreams[path]
	if !ok {
		return os.OpenFile(path, flag|unix.O_NONBLOCK, 0)
	}
	// On a copy, a broken pipe is an error and not the end of the process.
	fd, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, &os.PathError{Op: "dup", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func awaitReadable(ctx context.Context, f *os.File) error { return await(ctx, f, unix.POLLIN) }
func awaitWritable(ctx context.Context, f *os.File) error { return await(ctx, f, unix.POLLOUT) }

// await stands in for a deadline, which an inherited, blocking descriptor does not have.
func await(ctx context.Context, f *os.File, events int16) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	for ready := 0; ready <= 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		var pollErr error
		err := raw.Control(func(fd uintptr) {
			ready, pollErr = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, 50)
		})
		if err = errors.Join(err, pollErr); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
