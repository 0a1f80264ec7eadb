//go:build !linux

package vfs

func (d disk) CreateJournal(name string) (File, error) { return d.Create(name) }
