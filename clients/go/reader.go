package hotledger

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// A reader takes a reply apart, in a fraction of encoding/json's time. Its JSON comes from the C
// library, so it is well formed and has no spaces. Between values, the reader stands at the comma,
// colon or closing bracket that follows the last one.
type reader struct {
	json string
	at   int
}

// more goes to the next item of an object or array, and reports whether there is one. The first
// call enters it, and the last one leaves it.
func (r *reader) more() bool {
	c := r.json[r.at]
	if c == 'n' { // A null has no items.
		r.at += len("null")
		return false
	}
	r.at++
	if (c == '{' || c == '[') && (r.json[r.at] == '}' || r.json[r.at] == ']') {
		r.at++
		return false
	}
	return c != '}' && c != ']'
}

// text reads a string, and the colon after it if it is a name.
func (r *reader) text() string {
	end, escaped := r.at+1, false
	for ; r.json[end] != '"'; end++ {
		if r.json[end] == '\\' {
			end++
			escaped = true
		}
	}
	quoted := r.json[r.at : end+1]
	r.at = end + 1
	if r.json[r.at] == ':' {
		r.at++
	}
	if escaped {
		return unescape(quoted)
	}
	return quoted[1 : len(quoted)-1]
}

func unescape(quoted string) (text string) {
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		panic("hotledger: the C library wrote a malformed string: " + err.Error())
	}
	return text
}

// word reads a string, or any other value that has no items.
func (r *reader) word() string {
	if r.json[r.at] == '"' {
		return r.text()
	}
	start := r.at
	for r.json[r.at] != ',' && r.json[r.at] != '}' && r.json[r.at] != ']' {
		r.at++
	}
	return r.json[start:r.at]
}

func (r *reader) skip() {
	c := r.json[r.at]
	if c != '{' && c != '[' {
		r.word()
		return
	}
	for r.more() {
		if c == '{' {
			r.text()
		}
		r.skip()
	}
}

func (r *reader) number() int64 {
	n, err := strconv.ParseInt(r.word(), 10, 64)
	if err != nil { // It is "none".
		return NoLimit
	}
	return n
}

func (r *reader) limit() int64 { return r.number() }

func (r *reader) flag() bool { return r.word() == "true" }

func (r *reader) wide() *big.Int {
	n, _ := new(big.Int).SetString(r.word(), 10)
	return n
}

// time reads one such as 2027-01-02T08:00:00.000123Z. time.Parse takes several times as long.
func (r *reader) time() time.Time {
	text := r.text()
	month := len(text) - len("01-02T08:00:00.000123Z")
	part := func(from, to int) int {
		n, _ := strconv.Atoi(text[month+from : month+to])
		return n
	}
	return time.Date(part(-month, -1), time.Month(part(0, 2)), part(3, 5),
		part(6, 8), part(9, 11), part(12, 14), part(15, 21)*1000, time.UTC)
}

func (r *reader) cursor() Cursor {
	if strings.HasPrefix(r.json[r.at:], `"`) {
		return Cursor{Name: r.text()}
	}
	return Cursor{Seq: r.number()}
}

func (r *reader) tags() map[string]string {
	tags := map[string]string{}
	for r.more() {
		name := r.text()
		tags[name] = r.text()
	}
	return tags
}

// grow appends a zero item to a list, and returns it.
func grow[T any](list *[]T) *T {
	var zero T
	*list = append(*list, zero)
	return &(*list)[len(*list)-1]
}
