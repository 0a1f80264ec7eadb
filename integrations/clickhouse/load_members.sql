-- Loads one day of an integer set from a file that the client has. The count is what this prints:
--   hicam distinct merge -o members.clickhouse day.partial

INSERT INTO hicam.member_loads (name, day, members) FROM INFILE 'members.clickhouse'
SELECT {set:String}, {day:Date}, members
FROM input('members AggregateFunction(groupBitmap, UInt64)')
FORMAT RowBinary;

-- The insert can add nothing and report no error: always for an empty file, and in chdb at times for a damaged one.
SELECT throwIf(groupArray(bitmapCardinality(members)) != [{count:UInt64}], 'the day does not have the given count of members')
FROM hicam.members
WHERE name = {set:String} AND day = {day:Date}
FORMAT Null;
