package failure

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// This file finds the time at which a provider's limit resets, in an error's data or in its text.

// resetInData reads the time of the reset from an error's data, where Claude and Codex put it. The time is either in
// RFC 3339 or in Unix seconds. The result is zero if the data has no such time.
func resetInData(data gjson.Result) time.Time {
	if at, err := time.Parse(time.RFC3339, data.Get("resetsAt").Str); err == nil {
		return at
	}
	for _, path := range []string{"resetsAt", "rateLimit.resetsAt"} {
		if seconds := data.Get(path); seconds.Type == gjson.Number && seconds.Int() > 0 {
			return time.Unix(seconds.Int(), 0)
		}
	}
	return time.Time{}
}

const (
	// retryWord is the word that comes before a time in a provider's text.
	retryWord = `(?:resets?|retry|try again|available again)`

	// durationPart matches an amount and a unit, such as "3h" or "2.5 seconds", with a group for each.
	durationPart = `(\d+(?:\.\d+)?) ?(milliseconds?|ms|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)`
)

var (
	// afterDuration matches text such as "reset after 3h12m5s" or "try again in 4 days 2 hours".
	afterDuration = anyOf(retryWord + ` (?:in|after) ` +
		`(?P<duration>(?:` + durationPart + `(?:,? (?:and )?)?)+)(?:[^a-z]|$)`)
	// oneDurationPart finds each part of such a duration.
	oneDurationPart = anyOf(durationPart)

	// atNumericDate matches text such as "will reset at 2027-01-02 20:00:00 UTC" or "reset at 01-02 20:00:00 +0800".
	atNumericDate = anyOf(retryWord + ` (?:at |on |after )?(?:(?P<year>\d{4})-)?(?P<month>\d\d)-(?P<day>\d\d)[ T]` +
		`(?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)? ?(?P<zone>` + zoneOffset + `)?`)

	// atClockTime matches text such as "resets 3pm (Europe/Berlin)", "resets Oct 9 at 10:30am" or "try again at Jan 5th,
	// 2027 3:05 PM".
	atClockTime = anyOf(retryWord + ` (?:at |on )?` +
		`(?:(?P<month>[a-z]{3})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:(?P<year>\d{4}),? )?(?:at )?)?` +
		`(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?)? ?(?P<ampm>am|pm)?\b` +
		`(?: ?\(?(?P<zone>[a-z_]+(?:/[a-z_+-]+)+|` + zoneOffset + `))?`)

	// atUnixTime matches text such as "Claude AI usage limit reached|1798920000".
	atUnixTime = anyOf(`limit reached\|(?P<seconds>\d{10})`)
)

// zoneOffset matches a zone that is given by its offset, such as "+0800", "UTC-5" or "Z".
const zoneOffset = `(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|UTC|GMT|Z\b`

// resetInText reads the time at which a limit resets from a provider's text. It is zero if the text names none.
func resetInText(text string, now time.Time) time.Time {
	if groups := namedGroups(afterDuration(), text); groups != nil {
		return now.Add(parseDuration(groups["duration"]))
	}
	if groups := namedGroups(atUnixTime(), text); groups != nil {
		return time.Unix(int64(parseNumber(groups["seconds"])), 0)
	}
	if groups := namedGroups(atNumericDate(), text); groups != nil {
		return nextOccurrence(groups, now)
	}
	// A bare number, as in "retry 3", is not a time of day.
	if groups := namedGroups(atClockTime(), text); groups["minute"] != "" || groups["ampm"] != "" {
		return nextOccurrence(groups, now)
	}
	return time.Time{}
}

// namedGroups returns the named groups of the first match, or nil.
func namedGroups(re *regexp.Regexp, text string) map[string]string {
	found := re.FindStringSubmatch(text)
	if found == nil {
		return nil
	}
	groups := map[string]string{}
	for i, name := range re.SubexpNames() {
		groups[name] = found[i]
	}
	return groups
}

// parseNumber reads digits that a pattern has matched. A group that did not match gives zero.
func parseNumber(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// parseDuration adds up the parts of a text such as "4 days 2 hours". A unit is told by its first letter.
func parseDuration(text string) (total time.Duration) {
	units := map[byte]time.Duration{'d': 24 * time.Hour, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	for _, part := range oneDurationPart().FindAllStringSubmatch(strings.ToLower(text), -1) {
		amount, _ := strconv.ParseFloat(part[1], 64) // This group matches only numbers.
		unitName := part[2]
		unit := units[unitName[0]]
		if unitName == "ms" || strings.HasPrefix(unitName, "milli") {
			unit = time.Millisecond
		}
		total += time.Duration(amount * float64(unit))
	}
	return total
}

// clockSlack is how far in the past a time may be and still mean today. Providers round to the minute or the hour.
const clockSlack = 10 * time.Minute

// nextOccurrence returns the time that the named groups of atNumericDate or atClockTime describe. If they have no year
// or no date, it picks the first such time from clockSlack before now onward. The result is zero if the zone, the
// hour or the month is invalid.
func nextOccurrence(parts map[string]string, now time.Time) time.Time {
	zone := parseZone(parts["zone"], now.Location())
	hour := parseNumber(parts["hour"])
	if zone == nil || hour > 23 {
		return time.Time{}
	}
	switch strings.ToLower(parts["ampm"]) {
	case "am":
		hour %= 12
	case "pm":
		hour = hour%12 + 12
	}
	year, month, day := now.In(zone).Date()
	if parts["month"] != "" {
		month, day = parseMonth(parts["month"]), parseNumber(parts["day"])
	}
	if parts["year"] != "" {
		year = parseNumber(parts["year"])
	}
	at := time.Date(year, month, day, hour, parseNumber(parts["minute"]), parseNumber(parts["second"]), 0, zone)
	switch {
	case month == 0: // The month could not be read.
		return time.Time{}
	case parts["year"] != "" || now.Sub(at) <= clockSlack:
		return at
	case parts["month"] != "": // The date has passed this year, so next year's is meant.
		return at.AddDate(1, 0, 0)
	default: // The time has passed today, so tomorrow's is meant.
		return at.AddDate(0, 0, 1)
	}
}

// parseMonth reads "01" or "Jan". It returns zero for anything else.
func parseMonth(text string) time.Month {
	for _, layout := range []string{"01", "Jan"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Month()
		}
	}
	return 0
}

// parseZone reads a zone's name or its offset. It returns local for an empty text, and nil for an unknown zone.
func parseZone(text string, local *time.Location) *time.Location {
	if text == "" {
		return local
	}
	if strings.Contains(text, "/") {
		zone, _ := time.LoadLocation(text) // An unknown name gives nil.
		return zone
	}
	offset := strings.TrimLeft(strings.ToUpper(text), "UTCGMZ") // This drops the letters of UTC, GMT or Z.
	digits := strings.ReplaceAll(strings.TrimLeft(offset, "+-"), ":", "")
	hours, minutes := parseNumber(digits), 0
	if len(digits) > 2 { // The last two digits are minutes, as in 0530.
		hours, minutes = hours/100, hours%100
	}
	seconds := hours*3600 + minutes*60
	if strings.HasPrefix(offset, "-") {
		seconds = -seconds
	}
	return time.FixedZone(text, seconds)
}
