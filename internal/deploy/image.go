package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func checkImage(image string) error {
	if !regexp.MustCompile(`^\w[\w.:/@-]*$`).MatchString(image) {
		return fmt.Errorf("%q cannot name an image; write it like %s", image, DefaultImage)
	}
	return nil
}

// checkProfile checks instructions that go on top of an image.
func checkProfile(text string) error {
	text = regexp.MustCompile(`(?m)^[ \t]*(#.*)?\n`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`\\[ \t]*\n`).ReplaceAllString(text, "")
	switch {
	case regexp.MustCompile(`(?im)^\s*(ONBUILD\s+)?USER\s`).MatchString(text):
		return errors.New("a profile must not set USER, since an instance runs as you; remove that line")
	case regexp.MustCompile(`(?m)^\s*(FROM\s|(?i:from\s+(--\S+\s+)?\S+(\s+as\s+\S+)?\s*$))`).MatchString(text): // not Python's, in a heredoc
		return errors.New("a profile goes on top of the image, so it has no FROM; remove that line, and give the image with --image")
	}
	return nil
}

// makeImages builds what the layout needs. The assistant's image is never
// pulled, so that a slip in its name cannot bring in a stranger's.
func (in *Instance) makeImages(ctx context.Context, l *layout, note func(string)) error {
	user, err := in.engine(ctx, "image", "inspect", "--format", "{{.Config.User}}", in.Image)
	if err != nil {
		return fmt.Errorf("cannot find the image %s; pull it, or build it in Steward's source with %s build -t %[1]s -f Containerfile .\n%[3]w",
			in.Image, in.Engine, err)
	}
	if user != "" {
		return fmt.Errorf("the image %s sets USER %s, but an instance runs as you; build it without that line", in.Image, user)
	}
	for _, tag := range slices.Sorted(maps.Keys(l.builds)) {
		note("Building " + tag)
		if err := in.build(ctx, tag, l.builds[tag]); err != nil {
			return err
		}
	}
	return nil
}

// build gives the engine an empty context, so that no COPY can reach a secret.
func (in *Instance) build(ctx context.Context, tag, containerfile string) error {
	dir, err := os.MkdirTemp("", "steward-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "Containerfile")
	if err := write(file, containerfile); err != nil {
		return err
	}
	_, err = in.engine(ctx, "build", "--tag", tag, "--file", file, dir)
	return err
}

// removeImages removes the tags that were built for the instance.
func (in *Instance) removeImages(ctx context.Context) error {
	tags, err := in.engine(ctx, "images", "--format", "{{.Repository}}")
	if err != nil {
		return err
	}
	own := slices.DeleteFunc(strings.Fields(tags), func(tag string) bool { return !strings.HasPrefix(tag, "localhost/"+in.container("")) })
	if len(own) > 0 {
		_, err = in.engine(ctx, append([]string{"rmi"}, own...)...)
	}
	return err
}
