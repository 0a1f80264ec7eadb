package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/hicam/hicam/wire"
)

// A move sums the rows of one tier that lie within a span of a coarser one.
type move struct {
	from tier
	to   tierSpan
	// whole is false for rows that fit no hour or day, and keep their own span.
	whole bool
}

// moveOf says where the rows of a span belong by now. Rows are only ever added up,
// never split: after a change of time zone, an hour may lie across two days, and stays an hour.
func (p *pass) moveOf(s tierSpan) (move, bool) {
	loc, retention := p.config.Location(), p.config.Retention
	into := func(t tier, unit span) move {
		if unit.holds(s.span) {
			return move{s.tier, tierSpan{t, unit}, true}
		}
		return move{s.tier, tierSpan{t, s.span}, false}
	}
	if m := into(days, dayOf(s.start, loc)); m.to.stop <= p.ago(retention.Hours) {
		return m, true
	}
	m := into(hours, hourOf(s.start, loc))
	return m, s.tier == windows && m.to.stop <= p.ago(retention.Windows)
}

func (p *pass) rollUp(ctx context.Context) error {
	var due []tierSpan
	if err := p.db.lease(ctx, func(ctx context.Context, db *sql.DB) (err error) {
		due, err = readSpans(ctx, db, fmt.Sprintf("epoch <= %d AND (tier = %d AND stop <= %d OR tier = %d AND stop <= %d)",
			p.movable, windows, p.ago(p.config.Retention.Windows), hours, p.ago(p.config.Retention.Hours)))
		return err
	}); err != nil {
		return err
	}
	var moves []move
	for _, s := range due {
		if m, ok := p.moveOf(s); ok && !slices.Contains(moves, m) {
			moves = append(moves, m)
		}
	}
	for _, m := range moves {
		p.moved = true
		if err := p.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) error { return p.move(ctx, tx, m) }); err != nil {
			return err
		}
	}
	return nil
}

// bytesPerGroup is generous for a row in DuckDB's hash table and then in its sort.
const bytesPerGroup = 1000

func (p *pass) move(ctx context.Context, tx *sql.Tx, m move) error {
	where := fmt.Sprintf("start = %d AND stop = %d", m.to.start, m.to.stop)
	if m.whole {
		where = fmt.Sprintf("%s AND stop <= %d", m.to.startSQL(), m.to.stop)
	}
	where += fmt.Sprintf(" AND epoch <= %d", p.movable)
	var rows int64
	if err := tx.QueryRowContext(ctx, fmt.Sprintf("SELECT count(*) FROM %s WHERE %s", m.from, where)).Scan(&rows); err != nil {
		return err
	}
	// A large move goes in parts, which leaves memory for commits and questions.
	// Rows that the archive has stay apart from those that it lacks.
	var statements []string
	parts, tags := rows/(p.db.memory/bytesPerGroup)+1, eachColumn("t%d")
	for part := range parts {
		statements = append(statements, fmt.Sprintf(`INSERT INTO %s
			SELECT max(epoch), metric, %d, %d, sum(value), min(low), max(high), sum(total), %s FROM %s
			WHERE %s AND hash(metric, t0, t1, t5) %% %d = %d
			GROUP BY metric, %[4]s, epoch > %[9]d,
				if(%[10]s, low, 0), if(%[10]s, high, 0)
			ORDER BY metric, if(%[10]s, max(high), 0), t0, t1`, m.to.tier, m.to.start, m.to.stop, tags, m.from, where, parts, part, p.archived, ofKindSQL(wire.KindHistogram)))
	}
	for _, statement := range append(statements,
		fmt.Sprintf("INSERT INTO spans SELECT %d, max(epoch), metric, %d, %d FROM spans WHERE tier = %d AND %s GROUP BY metric, epoch > %d",
			m.to.tier, m.to.start, m.to.stop, m.from, where, p.archived),
		fmt.Sprintf("DELETE FROM spans WHERE tier = %d AND %s", m.from, where),
		fmt.Sprintf("DELETE FROM %s WHERE %s", m.from, where),
	) {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
