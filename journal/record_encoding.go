package journal

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"runtime"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
)

// A record is one JSON object. Its list of items is broken into lines of up to chunkSize
// items, so that every core can encode and decode a part of a large record:
//
//	{"id":…,"items":[
//	{…},{…},
//	{…}
//	]}
//
// In the plan's private directory, and only there, the last line also has the plan's text:
//
//	],"text":{…}}

const (
	recordEnd = "\n]}"
	textStart = "\n],\"text\":"
)

// withText adds the text of a plan, which may be nil, to its encoded record.
func withText(encoded, text []byte) []byte {
	if text == nil {
		return encoded
	}
	return slices.Concat(bytes.TrimSuffix(encoded, []byte(recordEnd)), []byte(textStart), text, []byte("}"))
}

// cutText is the inverse of withText. It decodes nothing, so a long text costs a reader of the record no time.
func cutText(data []byte) (encoded, text []byte) {
	lastLine := max(bytes.LastIndexByte(data, '\n'), 0)
	text, found := bytes.CutPrefix(data[lastLine:], []byte(textStart))
	if !found {
		return data, nil
	}
	return slices.Concat(data[:lastLine], []byte(recordEnd)), bytes.TrimSuffix(text, []byte("}"))
}

func (r *record) encode() ([]byte, error) {
	withoutItems := *r
	withoutItems.Items = []*item{}
	header, err := json.Marshal(&withoutItems)
	if err != nil {
		return nil, err
	}
	firstLine := bytes.TrimSuffix(header, []byte("]}"))

	itemLines := make([][]byte, (len(r.Items)+chunkSize-1)/chunkSize)
	err = inParallelChunks(r.Items, func(first int, chunk []*item) (err error) {
		itemLines[first/chunkSize], err = encodeItems(chunk)
		return err
	})
	return slices.Concat(firstLine, []byte("\n"), bytes.Join(itemLines, []byte(",\n")), []byte(recordEnd)), err
}

// encodeItems returns the JSON of one or more items, separated by commas.
//
// A record is saved several times, so it pays to encode each item in two halves. The fields
// that never change are encoded once, and cached in the item. The progress usually equals the
// previous item's progress, and its encoding is then reused.
func encodeItems(items []*item) (line []byte, err error) {
	var previous progress
	suffix := []byte("}")
	for i, it := range items {
		if it.encoded == nil {
			constant := *it
			constant.progress = progress{}
			if it.encoded, err = constant.marshal(); err != nil {
				return nil, err
			}
		}
		if it.progress != previous {
			previous = it.progress
			if suffix, err = encodeAsSuffix(&it.progress); err != nil {
				return nil, err
			}
		}
		if i == 0 {
			const spareBytes = 8 // for the comma, and because later items may be a little longer than the first
			line = make([]byte, 0, len(items)*(len(it.encoded)+len(suffix)+spareBytes))
		} else {
			line = append(line, ',')
		}
		line = append(line, it.encoded[:len(it.encoded)-len("}")]...)
		line = append(line, suffix...)
	}
	return line, nil
}

// encodeAsSuffix returns the JSON that takes the place of the closing brace of an item.
func encodeAsSuffix(p *progress) ([]byte, error) {
	object, err := json.Marshal(p)
	if err != nil || string(object) == "{}" {
		return []byte("}"), err
	}
	object[0] = ','
	return object, nil
}

// decode reads a record, wherever its line breaks are.
func (r *record) decode(data []byte) error {
	data, r.text = cutText(data)
	if r.decodeLines(bytes.Split(data, []byte("\n"))) {
		return nil
	}
	r.Items = nil
	return json.Unmarshal(data, r)
}

// decodeLines decodes the lines of items in parallel. It returns false if the lines are not laid out as
// encode writes them, or if there is only one line of items, which leaves nothing to do in parallel.
func (r *record) decodeLines(lines [][]byte) bool {
	const minLines = 4 // the first line, two lines of items, and the last line
	if len(lines) < minLines {
		return false
	}
	firstLine, itemLines, lastLine := lines[0], lines[1:len(lines)-1], lines[len(lines)-1]
	withoutItems := slices.Concat(firstLine, lastLine)
	if err := json.Unmarshal(withoutItems, r); err != nil || len(r.Items) > 0 {
		return false
	}
	chunks := make([][]*item, len(itemLines))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, line := range itemLines {
		workers.Go(func() error {
			array := slices.Concat([]byte("["), bytes.TrimSuffix(line, []byte(",")), []byte("]"))
			return json.Unmarshal(array, &chunks[i])
		})
	}
	err := workers.Wait()
	r.Items = slices.Concat(chunks...)
	return err == nil
}

// A storedPath is a path in a record. JSON cannot hold a path that is not UTF-8, so such a path
// is written as a slash and then its bytes in base64. The two forms cannot be confused: paths
// are relative to the root, so none starts with a slash.
type storedPath string

func (p storedPath) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(p)) {
		return []byte(p), nil
	}
	return base64.StdEncoding.AppendEncode([]byte{'/'}, []byte(p)), nil
}

func (p *storedPath) UnmarshalText(text []byte) (err error) {
	if encoded, ok := bytes.CutPrefix(text, []byte{'/'}); ok {
		text, err = base64.StdEncoding.AppendDecode(nil, encoded)
	}
	*p = storedPath(text)
	return err
}
