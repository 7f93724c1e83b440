//go:build unix

package config

import (
	"os"
	"testing"
)

func TestConfigOfAnotherUserInASharedFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file to another user")
	}
	dir := project(t, FileName, "parallel: 77")
	want(t, os.Chown(FileName, 12345, 12345), nil)
	want(t, suite(t, "").Parallel, 77)
	want(t, os.Chmod(dir, 0o777|os.ModeSticky), nil)
	refused(t, "", "belongs to another user")
	want(t, suite(t, "--config "+FileName).Parallel, 77)
}
