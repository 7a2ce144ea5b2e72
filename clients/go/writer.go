package hotledger

import (
	"strconv"
	"time"
)

// An object is a command or a leg.
type object interface {
	writeFields(w *writer)
}

// A writer builds a request in JSON. encoding/json would take longer than the rest of a call.
// Every value is followed by a comma, and end takes the last one back.
type writer struct {
	json []byte
}

func (w *writer) request() []byte { return w.json[:len(w.json)-1] }

func (w *writer) begin(bracket byte) { w.json = append(w.json, bracket) }

func (w *writer) end(bracket byte) {
	if w.json[len(w.json)-1] == ',' {
		w.json = w.request()
	}
	w.json = append(w.json, bracket, ',')
}

func (w *writer) object(value object) {
	w.begin('{')
	if value != nil { // The ledger refuses an empty one.
		value.writeFields(w)
	}
	w.end('}')
}

// name writes the name of a field, which needs no escapes.
func (w *writer) name(name string) {
	w.json = append(append(append(w.json, '"'), name...), '"', ':')
}

// text leaves bytes that are not UTF-8 for the ledger to refuse. Replacing them would make two
// different keys the same.
func (w *writer) text(text string) {
	const hex = "0123456789abcdef"
	json := append(w.json, '"')
	for i := 0; i < len(text); i++ {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			json = append(json, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		} else {
			json = append(json, c)
		}
	}
	w.json = append(json, '"', ',')
}

func (w *writer) number(n int64) { w.json = append(strconv.AppendInt(w.json, n, 10), ',') }

func (w *writer) flag(flag bool) { w.json = append(strconv.AppendBool(w.json, flag), ',') }

func (w *writer) time(t time.Time) { w.text(t.UTC().Format(time.RFC3339Nano)) }

func (w *writer) limit(n int64) {
	if n == NoLimit {
		w.text("none")
	} else {
		w.number(n)
	}
}

func (w *writer) tags(tags map[string]string) {
	w.begin('{')
	for name, value := range tags {
		w.text(name)
		w.json[len(w.json)-1] = ':'
		w.text(value)
	}
	w.end('}')
}
