package store

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/hookforge/hookforge/service/policy"
)

// listWindow is the most deliveries that one page looks through.
var listWindow = 100_000

// Filter selects deliveries, newest first.
type Filter struct {
	Status   *policy.Status // nil for any
	Endpoint EndpointID     // zero for any
	Before   Key            // zero to start at the newest
	Limit    int
}

// Deliveries returns a page, and the next page's Before, which is zero at the
// end. Dead and owed deliveries have indexes. The others are searched a window
// at a time, which keeps writes cheap and reads bounded, so a page may be short.
func (s *Store) Deliveries(ctx context.Context, f Filter) (page []Delivery, next Key, err error) {
	if f.Before == (Key{}) {
		f.Before.Event = math.MaxInt64
	}
	const newestFirst = ` ORDER BY event_id DESC, endpoint_id DESC`
	older := fmt.Sprintf(`event_id <= %d AND (event_id < %[1]d OR endpoint_id < %d)`, f.Before.Event, f.Before.Endpoint)
	wanted, limit := `true`, fmt.Sprintf(` LIMIT %d`, f.Limit+1)
	if f.Endpoint != 0 {
		wanted = fmt.Sprintf(`endpoint_id = %d`, f.Endpoint)
	}
	err = s.read(ctx, patiently, func(db *session) error {
		indexed, err := indexedSource(db, f.Status, wanted)
		if err != nil {
			return err
		}
		if f.Status != nil {
			wanted += fmt.Sprintf(` AND status = %d`, *f.Status)
		}
		if indexed != "" {
			page, err = readDeliveries(db, indexed+` d WHERE `+wanted+` AND `+older+newestFirst+limit)
			return err
		}
		window := `FROM deliveries WHERE ` + older + newestFirst
		page, err = readDeliveries(db, fmt.Sprintf(`(SELECT * %s LIMIT %d) d WHERE `, window, listWindow)+wanted+limit)
		if err != nil || len(page) > f.Limit {
			return err
		}
		err = db.query(fmt.Sprintf(`SELECT event_id, endpoint_id %s LIMIT 1 OFFSET %d`, window, listWindow-1)).scanOne(&next.Event, &next.Endpoint)
		if errors.Is(err, ErrNotFound) {
			return nil
		}
		return err
	})
	if len(page) > f.Limit {
		page, next = page[:f.Limit], page[f.Limit-1].Key
	}
	return page, next, err
}

// indexedSource names rows among which an index finds the status quickly, or none.
func indexedSource(db *session, status *policy.Status, endpoint string) (string, error) {
	switch {
	case status == nil || *status == policy.Delivered:
		return "", nil
	case *status == policy.Dead:
		return `deliveries`, nil
	}
	// Owed deliveries are indexed by time due, so they must be few enough to sort.
	// The LIMIT makes the database read them by those indexes first.
	few := listWindow / 5
	owed := fmt.Sprintf(`(SELECT * FROM deliveries WHERE %s AND %s UNION ALL SELECT * FROM deliveries WHERE %s AND %[2]s LIMIT %[4]d)`,
		inOutbox, endpoint, inQueue, listWindow)
	var n int
	err := db.query(fmt.Sprintf(`SELECT count(*) FROM (SELECT 1 FROM %s owed LIMIT %d) counted`, owed, few)).scanOne(&n)
	if n == few {
		return "", err
	}
	return owed, err
}
