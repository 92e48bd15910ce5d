package catalog

import (
	"os"
	"path/filepath"
	"time"

	"github.com/muster/muster/runtime/internal/atomicfile"
)

const lastVisitFile = "last-look"

// LastVisit returns the time that [SetLastVisit] last recorded, or the zero time.
func LastVisit(stateHome string) (when time.Time) {
	stored, _ := os.ReadFile(filepath.Join(stateHome, lastVisitFile))
	_ = when.UnmarshalText(stored)
	return when
}

// SetLastVisit records a time at which the user was looking at the home screen.
func SetLastVisit(stateHome string, when time.Time) error {
	return atomicfile.Write(filepath.Join(stateHome, lastVisitFile), []byte(when.Format(time.RFC3339Nano)))
}
