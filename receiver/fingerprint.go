package receiver

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// fingerprint hashes what a JSON text means: the order of keys, white space,
// escapes and the spelling of numbers make no difference, and all else does.
// It reads the text once, builds no tree and rounds no number.
func fingerprint(text []byte) (sum uint64, valid bool) {
	w := walker{text: text}
	sum = w.value(0)
	w.next()
	return sum, !w.broken && w.at == len(text)
}

var fingerprintSeed = maphash.MakeSeed()

const maxDepth = 10_000

type walker struct {
	text    []byte
	at      int
	broken  bool
	scratch []byte
}

// fail skips the rest, which ends every loop.
func (w *walker) fail() uint64 {
	w.broken, w.at = true, len(w.text)
	return 0
}

// next skips white space, and returns the byte after it, or 0 at the end.
func (w *walker) next() byte {
	for at := w.at; at < len(w.text); at++ {
		if c := w.text[at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			w.at = at
			return c
		}
	}
	w.at = len(w.text)
	return 0
}

func (w *walker) take(c byte) bool {
	if w.next() != c {
		return false
	}
	w.at++
	return true
}

func (w *walker) value(depth int) uint64 {
	switch c := w.next(); {
	case c == '"':
		return w.string()
	case c == '{' && depth < maxDepth:
		return w.members('}', depth)
	case c == '[' && depth < maxDepth:
		return w.members(']', depth)
	case c == 't':
		return w.word("true")
	case c == 'f':
		return w.word("false")
	case c == 'n':
		return w.word("null")
	}
	return w.number()
}

// members adds up an object's pairs, so their order is lost, and chains an array's items.
func (w *walker) members(closer byte, depth int) uint64 {
	w.at++
	sum := mix(uint64(closer))
	if w.take(closer) {
		return sum
	}
	for more := true; more; more = w.take(',') {
		if closer == ']' {
			sum = mix(sum + w.value(depth+1))
			continue
		}
		if w.next() != '"' {
			return w.fail()
		}
		name := w.string()
		if !w.take(':') {
			return w.fail()
		}
		sum += mix(mix(name) + w.value(depth+1))
	}
	if !w.take(closer) {
		return w.fail()
	}
	return mix(sum)
}

func (w *walker) word(word string) uint64 {
	if !strings.HasPrefix(view(w.text[w.at:]), word) {
		return w.fail()
	}
	w.at += len(word)
	return mix(uint64(word[0]))
}

func (w *walker) string() uint64 {
	w.at++
	w.scratch = w.scratch[:0]
	for {
		rest := w.text[w.at:]
		n := plainLength(rest)
		if n == len(rest) || rest[n] < ' ' {
			return w.fail()
		}
		w.at += n + 1
		if rest[n] == '"' && len(w.scratch) == 0 {
			return maphash.Bytes(fingerprintSeed, rest[:n])
		}
		w.scratch = append(w.scratch, rest[:n]...)
		if rest[n] == '"' {
			return maphash.Bytes(fingerprintSeed, w.scratch)
		}
		w.escape()
	}
}

// plainLength finds the first quote, backslash or control character, eight bytes at a time.
func plainLength(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		x := binary.LittleEndian.Uint64(text[n:])
		// A subtraction sets a byte's high bit where that byte is below what is subtracted.
		if found := ((x ^ '"'*ones - ones) | (x ^ '\\'*ones - ones) | (x - ' '*ones)) &^ x & highs; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(text) && text[n] != '"' && text[n] != '\\' && text[n] >= ' ' {
		n++
	}
	return n
}

// escape decodes what follows a backslash.
func (w *walker) escape() {
	rest := w.text[w.at:]
	if len(rest) > 0 {
		if i := strings.IndexByte(`"\/bfnrt`, rest[0]); i >= 0 {
			w.scratch = append(w.scratch, "\"\\/\b\f\n\r\t"[i])
			w.at++
			return
		}
	}
	r, ok := codeUnit(rest)
	if !ok {
		w.fail()
		return
	}
	w.at += len("u0000")
	if utf16.IsSurrogate(r) {
		after, escaped := bytes.CutPrefix(w.text[w.at:], []byte(`\`))
		low, _ := codeUnit(after)
		pair := utf16.DecodeRune(r, low)
		if !escaped || pair == utf8.RuneError {
			// Half a pair equals only itself: a sender that replaces it has changed the text.
			w.scratch = append(w.scratch, 0xff, byte(r>>8), byte(r))
			return
		}
		r, w.at = pair, w.at+len(`\u0000`)
	}
	w.scratch = utf8.AppendRune(w.scratch, r)
}

func codeUnit(text []byte) (rune, bool) {
	if len(text) < len("u0000") || text[0] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(view(text[1:5]), 16, 16)
	return rune(unit), err == nil
}

// number hashes the sign, the significant digits and the power of ten, so 1, 1.0 and 10e-1 agree.
func (w *walker) number() uint64 {
	negative := w.skip("-")
	digits := w.digits()
	if len(digits) > 1 && digits[0] == '0' {
		return w.fail()
	}
	var power uint64 // wraps around, as a hash may
	if w.skip(".") {
		fraction := w.digits()
		w.scratch = append(append(w.scratch[:0], digits...), fraction...)
		digits, power = w.scratch, -uint64(len(fraction))
	}
	if w.skip("eE") {
		power += w.exponent()
	}
	significant := bytes.TrimRight(digits, "0")
	if len(significant) == 0 {
		return mix('0')
	}
	power += uint64(len(digits) - len(significant))
	sum := maphash.Bytes(fingerprintSeed, bytes.TrimLeft(significant, "0"))
	if negative {
		sum = mix(sum)
	}
	return mix(sum + mix(power))
}

func (w *walker) exponent() (exponent uint64) {
	negative := w.skip("-")
	if !negative {
		w.skip("+")
	}
	for _, digit := range w.digits() {
		exponent = exponent*10 + uint64(digit-'0')
	}
	if negative {
		return -exponent
	}
	return exponent
}

// skip passes one byte, if it is either of one or two.
func (w *walker) skip(either string) bool {
	found := w.at < len(w.text) && (w.text[w.at] == either[0] || w.text[w.at] == either[len(either)-1])
	if found {
		w.at++
	}
	return found
}

// digits takes one or more.
func (w *walker) digits() []byte {
	rest, n := w.text[w.at:], 0
	for n < len(rest) && rest[n]-'0' <= 9 {
		n++
	}
	if w.at += n; n == 0 {
		w.fail()
	}
	return rest[:n]
}
