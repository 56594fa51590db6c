package persona

import (
	"context"
	_ "embed" // the template
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/home"
)

//go:embed template.yaml
var template string

// ErrExists says that there is an identity file, which was left as it is.
var ErrExists = errors.New("there is an identity already")

// Plain returns the identity that is nearest to having none.
func Plain() Identity {
	id := defaults()
	id.Preferences.Emoji = "minimal"
	return id
}

// Save writes an identity with a comment on each key. It replaces a file that is not blank only if told to.
func (id Identity) Save(ctx context.Context, h *home.Home, overwrite bool) error {
	return h.Edit(ctx, IdentityFile, func(old string) (string, error) {
		if strings.TrimSpace(old) != "" && !overwrite {
			return "", ErrExists
		}
		var values []any
		for _, value := range []home.Scalar{
			id.User.Name, id.User.Role, id.User.Organization, home.Scalar(id.User.Timezone), id.User.Context,
			id.Assistant.Nickname, id.Assistant.Personality,
			id.Preferences.Formality, id.Preferences.Verbosity, id.Preferences.Emoji,
		} {
			values = append(values, strconv.Quote(string(value))) // YAML has all of Go's escapes
		}
		return fmt.Sprintf(template, values...), nil
	})
}
