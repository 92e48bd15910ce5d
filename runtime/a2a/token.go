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

// TokenVar is the variable with which the person can choose the server's token.
const TokenVar = "MUSTER_A2A_TOKEN"

const (
	minTokenLength = 16
	hashFile       = "a2a-token.sha256"
)

// TokenHash is the hash of the token. Only the hash is stored, because an agent that could read the token could
// approve its own plan.
type TokenHash [sha256.Size]byte

func hashOf(token string) TokenHash { return sha256.Sum256([]byte(token)) }

// HashToken checks a token that the person chose, and returns its hash.
func HashToken(token string) (TokenHash, error) {
	token = strings.TrimSpace(token)
	if len(token) < minTokenLength {
		return TokenHash{}, core.Invalidf(
			"%s is too easy to guess: give %d characters or more, or unset it to have one made",
			TokenVar,
			minTokenLength,
		)
	}
	return hashOf(token), nil
}

// StoredTokenHash reads the hash in a state folder. If there is none, or if renew is set, it makes a new token and
// returns that too. The token cannot be read again later.
func StoredTokenHash(stateDir string, renew bool) (hash TokenHash, token string, err error) {
	path := filepath.Join(stateDir, hashFile)
	stored, err := os.ReadFile(path)
	if renew || errors.Is(err, fs.ErrNotExist) {
		token = rand.Text()
		hash = hashOf(token)
		content := fmt.Appendf(nil, "%x\n", hash)
		mkdirErr := os.MkdirAll(stateDir, 0o700)
		writeErr := os.WriteFile(path, content, 0o600)
		return hash, token, errors.Join(mkdirErr, writeErr)
	}
	if err != nil {
		return hash, "", err
	}
	decoded, err := hex.DecodeString(strings.TrimSpace(string(stored)))
	if err != nil || len(decoded) != len(hash) {
		return hash, "", fmt.Errorf("%s is damaged; --new-token replaces it", path)
	}
	return TokenHash(decoded), "", nil
}

func (h TokenHash) matches(token string) bool {
	given := hashOf(token)
	return subtle.ConstantTimeCompare(h[:], given[:]) == 1
}

// Variables returns the names of the environment variables that hold the token.
func (h TokenHash) Variables(env []string) (names []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		words := strings.Fields(value) // The token may be one word of the value, as in "Bearer TOKEN".
		if slices.ContainsFunc(words, h.matches) {
			names = append(names, name)
		}
	}
	return names
}
