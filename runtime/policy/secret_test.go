package policy

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

const (
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	base62   = capitals + "abcdefghijklmnopqrstuvwxyz0123456789"
)

// randomText makes the random part of a secret at run time, so that the source contains no secret.
func randomText(alphabet string, n int) string {
	source := rand.New(rand.NewPCG(1, uint64(n)))
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(out)
}

// keyMarker returns the first or the last line of a private key in PEM format. word is BEGIN or END.
func keyMarker(word string) string { return "-----" + word + " RSA PRIVATE" + " KEY-----" }

func TestSecrets(t *testing.T) {
	for _, c := range []struct{ before, body, after string }{
		{"id = AKIA", randomText(capitals, 16), ""},
		{"https://ghp_", randomText(base62, 36), "@github.com"},
		{`"a\nglpat-`, randomText(base62, 20), `"`},
		{"key: sk-ant-api03-", randomText(base62, 90), ""},
		{"OPENAI=sk-proj-", randomText(base62, 64), ""},
		{"sk_live_", randomText(base62, 24), ""},
		{"?key=AIza", randomText(base62, 35), "&x"},
		{"xoxb-9182-", randomText(base62, 30), ""},
		{"https://hooks.slack.com/services/T1/B2/", randomText(base62, 24), ""},
		{`"client_secret": "`, randomText(base62, 32), `",`},
		{"DB_PASSWORD=", randomText("0123456789abcdef", 40), ""},
		{"Authorization: Bearer ", randomText(base62, 43), ""},
		{"postgres://app:", randomText(base62, 18), "@db.shop.net/x"},
		{keyMarker("BEGIN") + "\n", randomText(base62, 64), "\n" + keyMarker("END")},
		{keyMarker("BEGIN") + "\r\nProc-Type: 4,ENCRYPTED\r\n\r\n", randomText(base62, 64), "\r\n"},
		{`{"key": "` + keyMarker("BEGIN") + `\n`, randomText(base62, 64), `\n` + keyMarker("END") + `\n"}`},
	} {
		text := c.before + c.body + c.after
		found := inspect(t, newFileDiff("config", text))
		if len(found) != 1 || found[0].Rule != Secret || found[0].Line != 1 || strings.Contains(found[0].String(), c.body) {
			t.Errorf("%s…: found %v, want one finding on line 1 that does not show the secret", c.before, found)
		}
		masked := Mask("one " + text + " two")
		if strings.Contains(masked, c.body[:8]) || !strings.HasPrefix(masked, "one ") || !strings.HasSuffix(masked, " two") {
			t.Errorf("%s…: masked as %q, want the secret gone and the words around it kept", c.before, masked)
		}
		encoded, _ := json.Marshal(text)
		if masked := Mask(string(encoded)); !json.Valid([]byte(masked)) {
			t.Errorf("%s…: broke JSON: %s", c.before, masked)
		}
	}
}

func TestNotSecrets(t *testing.T) {
	for _, text := range []string{
		"AKIA" + "IOSFODNN7" + "EXAMPLE",
		"ghp_" + strings.Repeat("x", 36),
		"api_key = 'your-api-key-goes-right-here-1'",
		"token = settings.OAuth2AccessTokenProvider",
		"secret: projects/p1/locations/eu-west1/keys/v2",
		"password = ${DATABASE_PASSWORD_FROM_VAULT}",
		"postgres://app:" + randomText(base62, 18) + "@localhost/x",
		`"integrity": "sha512-` + randomText(base62, 86) + `=="`,
		"commit " + randomText("0123456789abcdef", 40),
		"task-" + randomText(base62, 40),
		`if strings.HasPrefix(s, "` + keyMarker("BEGIN") + `") {` + "\n\treturn true",
		keyMarker("BEGIN") + "\n...\n" + keyMarker("END"),
	} {
		if found := inspect(t, newFileDiff("config", text)); len(found) > 0 || Mask(text) != text {
			t.Errorf("%s: found %v, masked as %q; want no finding and no change", text, found, Mask(text))
		}
	}
	if found := inspect(t, newFileDiff("a_test.go", `token := "`+randomText(base62, 32)+`"`)); len(found) > 0 {
		t.Errorf("got %v, want no finding for a made-up value in a test file", found)
	}
}

func BenchmarkMask(b *testing.B) {
	text := strings.Repeat(
		"The handler in internal/server/middleware.go returns early; see https://go.dev/doc for why.\n",
		10_000,
	)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Mask(text)
	}
}
