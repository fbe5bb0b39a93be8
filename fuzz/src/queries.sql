SELECT rank + 1, step - 2, start_ns * 3, start_ns / 4, start_ns % 5, - start_ns, span_us * 0.5 FROM steps
SELECT ROUND(span_us, 2), ABS(start_ns), SIGN(step), FLOOR(span_us), CEIL(span_us), SQRT(step), POWER(2, step) FROM steps
SELECT MOD(start_ns, 7), EXP(step), LN(step), LOG2(step), LOG10(step), MIN(rank, step), GREATEST(1, span_us) FROM steps
SELECT LENGTH(name), LOWER(name), UPPER(name), SUBSTR(name, 2, 3), INSTR(name, 'a'), name || step FROM collectives
SELECT REPLACE(name, 'a', 'bb'), TRIM(name), LTRIM(name, 'h'), RTRIM(name, '1'), CONCAT(name, 1, 0.5) FROM collectives
SELECT COALESCE(step, 0), IFNULL(span_us, 1), NULLIF(rank, 1), IIF(rank = 0, 'a', 'b') FROM steps
SELECT CAST(span_us AS INTEGER), CAST(start_ns AS REAL), CAST(step AS TEXT), CAST('12' AS INTEGER) FROM steps
SELECT CASE WHEN rank = 0 THEN 1 WHEN step > 1 THEN 2.5 ELSE NULL END, CASE step WHEN 1 THEN 'a' END FROM steps
SELECT COUNT(*), SUM(start_ns), TOTAL(step), AVG(start_ns), MIN(name), MAX(dur_us), COUNT(DISTINCT step) FROM collectives
SELECT rank, MEDIAN(span_us), PERCENTILE(span_us, 90), STDDEV(step), VAR_POP(start_ns) FROM steps GROUP BY 1
SELECT step AS s, GROUP_CONCAT(rank, '-'), SUM(span_us) FILTER (WHERE rank = 1) AS t FROM steps GROUP BY s HAVING t > 0
SELECT name FROM collectives WHERE name LIKE 'h%_1' ESCAPE '\' AND NOT name ILIKE '%X' OR step BETWEEN 1 AND 2
SELECT * FROM steps WHERE rank IN (0, 1, NULL) AND step NOT IN (3) AND span_us IS NOT NULL AND rank IS DISTINCT FROM 2
SELECT DISTINCT rank, step FROM steps WHERE (rank <> 1) IS TRUE ORDER BY 2 DESC NULLS FIRST, rank LIMIT 3 OFFSET 1
SELECT a.rank, b.* FROM steps AS a JOIN steps AS b ON a.step = b.step AND a.rank < b.rank LEFT JOIN ranks r ON r.rank = a.rank
SELECT rank, name FROM steps JOIN collectives USING (rank, step) CROSS JOIN (SELECT 1 AS one) AS d WHERE dur_us >= one
SELECT rank FROM steps UNION SELECT step FROM steps UNION ALL SELECT 0.5 EXCEPT SELECT 2 INTERSECT SELECT 1 ORDER BY 1
WITH t (a, b) AS (SELECT rank, MAX(span_us) FROM steps GROUP BY rank), u AS (SELECT * FROM t) SELECT t.a FROM t, u
SELECT (SELECT MAX(dur_us) FROM collectives c WHERE c.step = s.step), (SELECT MIN(step) FROM steps) FROM steps s
SELECT rank FROM ranks r WHERE EXISTS (SELECT 1 FROM steps WHERE rank = r.rank) AND rank IN (SELECT rank FROM links)
SELECT "name", `dur_us` FROM kernels WHERE rank = 0 AND step = 1 AND dur_us > 1.5 ORDER BY dur_us DESC LIMIT 5
SELECT * FROM collectives WHERE group_id = 18000000000000000123 OR retry = 1
SELECT RANK() OVER (PARTITION BY rank ORDER BY step), INTERVAL '1' DAY, DATE '2026-01-01', x'00', [1], step :: TEXT FROM steps
