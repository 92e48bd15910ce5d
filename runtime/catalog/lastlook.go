package catalog

import (
	"os"
	"path/filepath"
	"time"

	"github.com/muster/muster/runtime/internal/atomicfile"
)

const lastLookFile = "last-look"

// LastLook returns when the user last left the home screen, or the zero time.
func LastLook(home string) (when time.Time) {
	stored, _ := os.ReadFile(filepath.Join(home, lastLookFile))
	_ = when.UnmarshalText(stored)
	return when
}

// SetLastLook records when the user left the home screen.
func SetLastLook(home string, when time.Time) error {
	return atomicfile.Write(filepath.Join(home, lastLookFile), []byte(when.Format(time.RFC3339Nano)))
}
