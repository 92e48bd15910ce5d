package policy

import (
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file finds API tokens and similar credentials in a text.

// tokenShapes describes the tokens of well-known services. A token starts with one of the prefixes, and shape
// matches what follows the prefix.
var tokenShapes = []struct {
	kind     string
	prefixes []string
	shape    lazy.Pattern
}{
	{"AWS access key", []string{"AKIA", "ASIA"}, lazy.Regexp(`^[A-Z2-7]{16}\b`)},
	{"GitHub token", []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, lazy.Regexp(`^\w{36,}`)},
	{"GitLab token", []string{"glpat-", "glrt-", "gldt-"}, lazy.Regexp(`^[\w-]{20,}`)},
	{"Slack token", []string{"xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"}, lazy.Regexp(`^\d+-[\w-]{20,}`)},
	{"Stripe key", []string{"sk_live_", "rk_live_", "whsec_"}, lazy.Regexp(`^[A-Za-z0-9]{24,}`)},
	{"Anthropic key", []string{"sk-ant-"}, lazy.Regexp(`^[\w-]{40,}`)},
	{"API key", []string{"sk-"}, lazy.Regexp(`^(?:(?:proj|svcacct|admin|or-v1)-[\w-]{40,}|[A-Za-z0-9]{32,})`)},
	{"Google key", []string{"AIza", "GOCSPX-"}, lazy.Regexp(`^[\w-]{28,35}(?:\b|$)`)},
	{"npm token", []string{"npm_"}, lazy.Regexp(`^[A-Za-z0-9]{36}\b`)},
	{"PyPI token", []string{"pypi-AgE"}, lazy.Regexp(`^[\w-]{50,}`)},
	{"Hugging Face token", []string{"hf_"}, lazy.Regexp(`^[A-Za-z0-9]{34}\b`)},
	{"SendGrid key", []string{"SG."}, lazy.Regexp(`^[\w-]{22}\.[\w-]{43}`)},
	{"DigitalOcean token", []string{"dop_v1_", "doo_v1_"}, lazy.Regexp(`^[a-f0-9]{64}`)},
	{"Shopify token", []string{"shpat_", "shpss_"}, lazy.Regexp(`^[a-f0-9]{32}`)},
	{"Docker token", []string{"dckr_pat_"}, lazy.Regexp(`^[\w-]{27,}`)},
	{"Vault token", []string{"hvs."}, lazy.Regexp(`^[\w-]{24,}`)},
	{"age key", []string{"AGE-SECRET-KEY-1"}, lazy.Regexp(`^[A-Z0-9]{58}`)},
}

// isAlphanumeric reports whether c is an ASCII letter or digit.
func isAlphanumeric(c byte) bool { return isDigit(c) || isUpper(c) || isLower(c) }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
func isUpper(c byte) bool { return c >= 'A' && c <= 'Z' }
func isLower(c byte) bool { return c >= 'a' && c <= 'z' }

// isTokenByte reports whether c can be part of a token.
func isTokenByte(c byte) bool {
	return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' || c == '/' || c == '+'
}

// findTokens finds tokens and keys. It looks only at long unbroken runs of characters, of which most text has few.
func findTokens(text string) (found []secret) {
	for i := 0; i < len(text); {
		// The letter of an escape such as \n is not part of the token that follows it.
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(`nrt\`, text[i+1]) >= 0 {
			i += 2
			continue
		}
		if !isTokenByte(text[i]) {
			i++
			continue
		}
		start := i
		for i < len(text) && isTokenByte(text[i]) {
			i++
		}
		if i-start >= shortestToken {
			found = append(found, tokensInRun(text, start, i)...)
		}
	}
	return found
}

// tokensInRun finds the tokens of well-known services in the run text[start:end]. If there are none, the whole run
// counts as a credential, provided that it looks random and follows a name such as "password".
func tokensInRun(text string, start, end int) (found []secret) {
	for i := start; i <= end-shortestToken; i++ {
		if i > start && isAlphanumeric(text[i-1]) {
			continue // A token does not start in the middle of a word.
		}
		if kind, n := wellKnownToken(text[i:min(end, i+longestToken)]); n > 0 {
			found = append(found, secret{start: i, end: i + n, kind: kind})
			i += n
		}
	}
	run := strings.TrimRight(text[start:end], ".")
	if found != nil || len(run) > longestGuess || !looksRandom(run) || isPlaceholder(run) {
		return found
	}
	const longestName = 64
	textBefore := text[max(0, start-longestName):start]
	if credentialName().MatchString(textBefore) {
		found = append(found, secret{start: start, end: start + len(run), kind: "credential", guessed: true})
	}
	return found
}

const (
	longestToken = 300  // It limits the length of a well-known service's token.
	longestGuess = 4096 // It limits the length of any other credential. A signed web token can be this long.
)

// wellKnownToken returns the kind and length of the token with which a run starts. The length is 0 if there is none.
func wellKnownToken(run string) (kind string, length int) {
	// This check only saves time. The list must hold the first letter of every prefix in tokenShapes.
	if strings.IndexByte("AGSdghnprswx", run[0]) < 0 {
		return "", 0
	}
	for _, t := range tokenShapes {
		for _, prefix := range t.prefixes {
			if !strings.HasPrefix(run, prefix) {
				continue
			}
			body := t.shape().FindString(run[len(prefix):])
			if body != "" && isVaried(body) && !isPlaceholder(body) {
				return t.kind, len(prefix) + len(body)
			}
		}
	}
	return "", 0
}

// credentialName matches the end of a text that introduces a credential, such as `api_key = "` or `Bearer `.
var credentialName = lazy.Regexp(
	`(?i)(?:(?:secret|passw(?:or)?d|(?:api|auth|access|refresh|bot|[_-])token|\btoken|` +
		`(?:api|access|secret|private|account)[_-]?key)` +
		`\\?["']?\s*(?::=|=>|[:=])\s*\\?["'` + "`" + `]?|\b(?:bearer|authorization: basic) )$`,
)

// isPlaceholder reports whether a value says that it is made up.
func isPlaceholder(value string) bool {
	value = strings.ToLower(value)
	const marks = "example sample dummy fake placeholder redacted changeme your secret password xxxxx 00000 12345 abcdef"
	for mark := range strings.FieldsSeq(marks) {
		if strings.Contains(value, mark) {
			return true
		}
	}
	return false
}

// isVaried reports whether a value has enough different characters to be a generated one. Ten are enough, and so are
// more than half of its length.
func isVaried(value string) bool {
	var seen [256]bool
	distinct := 0
	for i := range len(value) {
		if !seen[value[i]] {
			seen[value[i]] = true
			distinct++
		}
	}
	return distinct >= min(10, len(value)/2+1)
}

// looksRandom tells generated values from names and paths. In names and paths, digits, capitals and small letters come
// in long stretches.
func looksRandom(value string) bool {
	changes := 0 // It counts the changes from one of the three kinds of character to another.
	hasDigit := false
	var previous byte // It is the last letter or digit, or 0 at the start.
	for i := range len(value) {
		c := value[i]
		if !isAlphanumeric(c) {
			continue
		}
		hasDigit = hasDigit || isDigit(c)
		isSameKind := isDigit(previous) == isDigit(c) && isUpper(previous) == isUpper(c)
		startsWord := isUpper(previous) && isLower(c) // That is usual in a name, so it does not count.
		if previous != 0 && !isSameKind && !startsWord {
			changes++
		}
		previous = c
	}
	changesOften := changes*4 >= len(value) // There is a change for every four characters.
	return hasDigit && changesOften && isVaried(value)
}
