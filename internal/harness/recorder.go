package harness

import (
	"errors"
	"fmt"
	"sync"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/redact"
)

// recorder takes records from any goroutine without making it wait, and
// passes them in batches, in one order, to the history's file and to the judge.
// It hides their secrets on the way, so that no report can hold one.
type recorder struct {
	path    string
	header  *history.Header
	secrets *redact.Secrets
	stopIf  []check.Expectation

	inbox struct {
		sync.Mutex
		records []history.Record
		notes   map[string]bool
	}

	mutex sync.Mutex
	file  *history.Writer
	judge *check.Judge // nil until begin, and after close
	spare []history.Record
	err   error
}

func newRecorder(path string, header *history.Header, secrets *redact.Secrets, stopIf []check.Expectation) (*recorder, error) {
	file, err := history.Create(path)
	r := &recorder{path: path, header: header, secrets: secrets, stopIf: stopIf, file: file}
	r.inbox.notes = map[string]bool{}
	return r, err
}

// begin writes the header, which is complete once the endpoints are registered.
func (r *recorder) begin() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.judge == nil {
		r.judge = check.New(r.header, r.stopIf...)
		r.err = errors.Join(r.file.Write(&history.Record{Header: r.header}), r.file.Flush())
	}
}

func (r *recorder) add(record history.Record) {
	r.inbox.Lock()
	r.inbox.records = append(r.inbox.records, record)
	r.inbox.Unlock()
}

// note records each text once.
func (r *recorder) note(note history.Note) {
	r.inbox.Lock()
	defer r.inbox.Unlock()
	if !r.inbox.notes[note.Text] {
		r.inbox.notes[note.Text] = true
		r.inbox.records = append(r.inbox.records, history.Record{Note: &note})
	}
}

// use brings the judge up to date and lends it. Before begin and after close it does nothing.
func (r *recorder) use(f func(*check.Judge)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.judge == nil {
		return
	}
	r.inbox.Lock()
	batch := r.inbox.records
	r.inbox.records = r.spare
	r.inbox.Unlock()

	for i := range batch {
		batch[i].MendIDs()
		batch[i].EditText(r.secrets.Hide)
		err := r.judge.Add(batch[i])
		if r.err == nil && err == nil {
			err = r.file.Write(&batch[i])
		}
		if r.err == nil {
			r.err = err
		}
	}
	clear(batch)
	r.spare = batch[:0]
	f(r.judge)
}

// flush makes the file whole so far. After an error nothing more is written.
func (r *recorder) flush() (err error) {
	r.use(func(*check.Judge) {
		if r.err == nil {
			r.err = r.file.Flush()
		}
		err = r.err
	})
	return err
}

// close ends the history. If it could not all be written, the judge returned
// is that of the part on disk, since the history is the only truth.
func (r *recorder) close(end history.End) (j *check.Judge, err error) {
	r.begin()
	r.add(history.Record{End: &end})
	r.use(func(live *check.Judge) {
		j, err = live, errors.Join(r.err, r.file.Close())
		r.judge = nil // it is the caller's now, and no live page may ask it
	})
	if err == nil {
		return j, nil
	}
	err = fmt.Errorf("writing the history: %w", err)
	saved, readErr := check.Read(r.path)
	if readErr != nil {
		return nil, err
	}
	return saved, err
}
