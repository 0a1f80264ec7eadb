package services

import (
	"os/exec"
	"syscall"
)

// Tethered returns a command that cannot outlive this process, even if the one is frozen and the
// other is killed. It has a process group of its own, so Ctrl-C does not reach it.
func Tethered(program string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command("sh", append([]string{"-c", tether, "tether", program}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := cmd.StdinPipe() // open until Wait returns
	return cmd, err
}
