package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/userfile"
)

// verbatim overrides a repository's own attributes, with which it could run the
// user's filter programs, or make the archive differ from the commit.
const verbatim = "* -filter -text -ident -export-ignore -export-subst -working-tree-encoding\n"

// archiveCommit writes the commit that s names to the zip file at archive, and
// returns its id. There is never a checkout, so nothing in the repository runs.
func archiveCommit(ctx context.Context, s source, archive string, maxBytes int64) (commit string, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go watchSize(ctx, filepath.Dir(archive), maxBytes, cancel)

	repo := bareRepo(archive + ".git")
	if err := userfile.Write(filepath.Join(string(repo), "info", "attributes"), []byte(verbatim)); err != nil {
		return "", err
	}
	if _, err := repo.git(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	ref := cmp.Or(s.ref, "HEAD")
	if _, err := repo.git(ctx, "fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", s.location, ref); err != nil {
		return "", err
	}
	if commit, err = repo.git(ctx, "rev-parse", "--verify", "FETCH_HEAD^{commit}"); err != nil {
		return "", err
	}
	_, err = repo.git(ctx, "archive", "--format=zip", "-1", "--output="+archive, commit)
	return commit, err
}

// A bareRepo is the folder of a repository.
type bareRepo string

// git runs a command in r. The user's own git configuration applies, so that
// credential helpers and mirrors work.
func (r bareRepo) git(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.Command("git", append([]string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "maintenance.auto=false", "-c", "fetch.unpackLimit=1",
	}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = string(r), &stdout, &stderr
	cmd.Env = append(process.Environ(),
		"GIT_DIR="+string(r), "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh", "SSH_AUTH_SOCK="+os.Getenv("SSH_AUTH_SOCK"),
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	group, err := process.Start(cmd)
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("git is not installed; install it, or download the files and name their folder")
	} else if err != nil {
		return "", err
	}
	defer group.Stop(time.Second)
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-group.Exited():
	}
	if err := group.Wait(); err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// watchSize calls stop if dir outgrows maxBytes, since git has no limit of its own.
func watchSize(ctx context.Context, dir string, maxBytes int64, stop context.CancelCauseFunc) {
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		var size int64
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Lstat(path); err == nil { // git renames files as it goes
				size += info.Size()
			}
			return nil
		})
		if size > maxBytes {
			stop(errTooLarge)
		}
	}
}
