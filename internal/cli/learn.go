package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/embedding"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) synthesizeCommand() *cobra.Command {
	return c.command("synthesize", "Learn from new conversations and reports, and link facts", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		s, err := a.Synthesize(ctx)
		if err != nil {
			return err
		}
		return c.printLine(s, "%s", s.Summary())
	})
}

func (c *cli) embedCommand() *cobra.Command {
	return c.command("embed", "Fetch the embedding model, and fill in missing vectors", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		source, err := embedding.Locate(a.Home)
		if err != nil {
			return err
		}
		if source.Off() {
			return errors.New("STEWARD_EMBEDDING_MODEL is none, so recall works on words alone; unset it to use embeddings")
		}
		if err := c.download(ctx, source); err != nil {
			return err
		}
		show, done := c.progressBar("Embedding")
		err = a.Memory.Index.Embed(ctx, func(done, total int) { show(int64(done), int64(total)) })
		if done(); err != nil {
			return err
		}
		var result struct {
			Model    string `json:"model"`
			Memories int    `json:"memories"`
			Embedded int    `json:"embedded"`
		}
		result.Model = source.Name
		if result.Memories, result.Embedded, err = a.Memory.Index.Coverage(ctx); err != nil {
			return err
		}
		return c.printLine(result, "%d of %d memories have a vector from %s.", result.Embedded, result.Memories, source.Name)
	})
}

func (c *cli) download(ctx context.Context, source embedding.Source) error {
	if source.Ready() {
		return nil
	}
	c.note("Downloading " + source.Name + " to " + source.Dir)
	show, done := c.progressBar("Downloading")
	defer done()
	return source.Download(ctx, show)
}

// offerDownload is the last step of set-up. Steward works without it, so its failure stops nothing.
func (c *cli) offerDownload(ctx context.Context, a *assistant.Assistant) error {
	source, err := embedding.Locate(a.Home)
	if err != nil || source.Off() || source.Ready() {
		return err
	}
	c.note("Memory can also recall by meaning, with a model that runs on this machine:\n" + source.Name + ".")
	typed, err := c.readLine(ctx, "Download it from Hugging Face now? [y/N] ", false)
	if word := strings.ToLower(typed); err == nil && (word == "y" || word == "yes") {
		if err = c.download(ctx, source); err == nil {
			return nil
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil && !errors.Is(err, io.EOF) {
		a.Log.WarnContext(ctx, "the model was not downloaded", "error", err)
	}
	c.note("Recall works on words until you run steward memory embed.")
	return nil
}

// progressBar draws on stderr, if that is a terminal.
func (c *cli) progressBar(label string) (show func(done, total int64), finish func()) {
	const width = 30
	var drawn time.Time
	show = func(done, total int64) {
		if total > 0 && terminal.Styled(c.Err) && (done >= total || time.Since(drawn) > 100*time.Millisecond) {
			filled := int(width * min(done, total) / total)
			fmt.Fprintf(c.Err, "\r%s %s%s %3d%%", label, strings.Repeat("█", filled), strings.Repeat("░", width-filled), 100*done/total)
			drawn = time.Now()
		}
	}
	return show, func() {
		if !drawn.IsZero() {
			fmt.Fprintln(c.Err)
		}
	}
}
