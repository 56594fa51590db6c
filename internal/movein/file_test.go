package movein

import (
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestPythonsOwnNumbersAreReadAsNull(t *testing.T) {
	testkit.Equal(t, string(finite([]byte(`{"a\"NaN": [NaN, -Infinity, "Infinity"]}`))), `{"a\"NaN": [null, null, "Infinity"]}`)
}
