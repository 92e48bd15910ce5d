package catalog

import (
	"os"
	"path/filepath"
	"time"

	"github.com/muster/muster/runtime/internal/atomicfile"
)

const lastVisitFile = "last-look"

// LastVisit returns the time that [SetLastVisit] last recorded, or the zero time.
func LastVisit(home string) (when time.Time) {
	stored, _ := os.ReadFile(filepath.Join(home, lastVisitFile))
	_ = when.UnmarshalText(stored)
	return when
}

// SetLastVisit records a time at which the user was looking at the home screen.
func SetLastVisit(home string, when time.Time) error {
	return atomicfile.Write(filepath.Join(home, lastVisitFile), []byte(when.Format(time.RFC3339Nano)))
}
