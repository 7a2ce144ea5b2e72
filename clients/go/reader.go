package hotledger

import (
	"encoding/json"
	"math/big"
	"time"
)

// A reader takes a reply apart, in a fraction of encoding/json's time. Its JSON comes from the C
// library, so it is well formed and has no spaces. Between values, the reader stands at the comma,
// colon or closing bracket that follows the last one. Only view and word return a part of the JSON.
type reader struct {
	json []byte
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

func (r *reader) text() string { return string(r.view()) }

// view reads a string, and the colon after it if it is a name.
func (r *reader) view() []byte {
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

func unescape(quoted []byte) []byte {
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		panic("hotledger: the C library wrote a malformed string: " + err.Error())
	}
	return []byte(text)
}

// word reads a string, or any other value that has no items.
func (r *reader) word() []byte {
	if r.json[r.at] == '"' {
		return r.view()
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
			r.view()
		}
		r.skip()
	}
}

func (r *reader) number() int64 {
	word := r.word()
	if string(word) == "none" {
		return NoLimit
	}
	return integer(word)
}

// integer does without the string that strconv would need.
func integer(digits []byte) (n int64) {
	if digits[0] == '-' {
		return -integer(digits[1:])
	}
	for _, digit := range digits {
		n = 10*n + int64(digit-'0')
	}
	return n
}

func (r *reader) limit() int64 { return r.number() }

func (r *reader) flag() bool { return string(r.word()) == "true" }

func (r *reader) wide() *big.Int {
	n, _ := new(big.Int).SetString(string(r.word()), 10)
	return n
}

// time reads one such as 2027-01-02T08:00:00.000123Z. time.Parse takes several times as long.
func (r *reader) time() time.Time {
	text := r.view()
	month := len(text) - len("01-02T08:00:00.000123Z")
	part := func(from, to int) int { return int(integer(text[month+from : month+to])) }
	return time.Date(part(-month, -1), time.Month(part(0, 2)), part(3, 5),
		part(6, 8), part(9, 11), part(12, 14), part(15, 21)*1000, time.UTC)
}

func (r *reader) cursor() Cursor {
	if r.json[r.at] == '"' {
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
