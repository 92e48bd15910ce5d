package sandbox

import (
	"errors"
	"strings"
	"testing"
)

func TestAdviceGivesAnAppArmorProfileForThisBinary(t *testing.T) {
	const restrictedByAppArmor = true
	cause := errors.New("operation not permitted")
	advice := namespaceAdvice(cause, restrictedByAppArmor, "/home/ada/my tools/muster")
	if !strings.Contains(advice, "profile muster \"/home/ada/my tools/muster\" flags=(unconfined) {\n  userns,\n}") {
		t.Errorf("want a profile that allows userns for the quoted path, got:\n%s", advice)
	}
	advice = namespaceAdvice(cause, !restrictedByAppArmor, "/usr/bin/muster")
	if strings.Contains(advice, "AppArmor") || !strings.Contains(advice, cause.Error()) {
		t.Errorf("want the cause and no word of AppArmor, got:\n%s", advice)
	}
}
