package assistant

import (
	"fmt"
	"os"

	"github.com/steward/steward/internal/home"
)

// Restoring is the file that a home has while a backup is put in its place. It holds that backup's path.
const Restoring = "restore.unfinished"

// CheckWhole refuses a home that may be partly one backup and partly what it was before.
func CheckWhole(h *home.Home) error {
	archive, err := os.ReadFile(h.Path(Restoring))
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("a restore of this home has not finished; if it was stopped, run steward restore --force %q", archive)
}
