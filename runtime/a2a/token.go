package a2a

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// TokenVar gives the server a token of the person's choosing.
const TokenVar = "MUSTER_A2A_TOKEN"

const (
	minToken = 16
	lockFile = "a2a-token.sha256"
)

// Lock is the hash of the token. Agents can read the state folder and reach
// loopback, and with the token one could approve its own plan; so only this is kept.
type Lock [sha256.Size]byte

func lockOf(token string) Lock { return sha256.Sum256([]byte(token)) }

// LockFor is the lock for a token that the person chose.
func LockFor(token string) (Lock, error) {
	token = strings.TrimSpace(token)
	if len(token) < minToken {
		return Lock{}, core.Invalidf(
			"%s is too easy to guess: give %d characters or more, or unset it to have one made",
			TokenVar,
			minToken,
		)
	}
	return lockOf(token), nil
}

// StoredLock reads the lock in a state folder. With none there, or to renew
// it, it makes one and returns its token, which cannot be had again.
func StoredLock(state string, renew bool) (lock Lock, token string, err error) {
	path := filepath.Join(state, lockFile)
	stored, err := os.ReadFile(path)
	if renew || errors.Is(err, fs.ErrNotExist) {
		token = rand.Text()
		lock = lockOf(token)
		return lock, token, errors.Join(os.MkdirAll(state, 0o700), os.WriteFile(path, fmt.Appendf(nil, "%x\n", lock), 0o600))
	}
	if err != nil {
		return lock, "", err
	}
	hash, err := hex.DecodeString(strings.TrimSpace(string(stored)))
	if err != nil || len(hash) != len(lock) {
		return lock, "", fmt.Errorf("%s is damaged; --new-token replaces it", path)
	}
	return Lock(hash), "", nil
}

func (l Lock) opens(token string) bool {
	given := lockOf(token)
	return subtle.ConstantTimeCompare(l[:], given[:]) == 1
}

// Holders names the variables of an environment that hold the token.
func (l Lock) Holders(env []string) (names []string) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); slices.ContainsFunc(strings.Fields(value), l.opens) {
			names = append(names, name)
		}
	}
	return names
}
