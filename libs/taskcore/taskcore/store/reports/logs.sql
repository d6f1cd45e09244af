-- The first p_limit lines of a run's log after line p_after or, if that is null, the last before line
-- p_before. With p_text, only those that contain it in any case, once what matches p_codes is left out.
-- With p_own_only, a search passes over Taskcore's own lines, parts of which a tenant is not shown.
-- A search may read the whole log, whose size is limited.
create or replace function taskcore.find_log_lines(
    p_run bigint, p_after integer, p_before integer, p_text text, p_codes text, p_own_only boolean,
    p_limit integer
) returns json language plpgsql stable {INDEXED} as $$
begin
    return (
        with matching as not materialized (
            select line, at, attempt, text, text_code, text_args from taskcore.logs
            where run_id = p_run and (p_text is null or (
                (text_code is null or not p_own_only) and taskcore.has_part(
                    case when strpos(text, chr(27)) > 0 then regexp_replace(text, p_codes, '', 'g') else text end,
                    p_text)))
        )
        select json_agg(l order by line) from (
            (select * from matching where line > p_after order by line limit p_limit)
            union all
            (select * from matching where p_after is null and line < coalesce(p_before, 2147483647)
             order by line desc limit p_limit)) l);
end $$;

create or replace function taskcore.first_log_line(p_run bigint, p_attempt integer) returns integer
language sql stable {INDEXED} as $$
    select line from taskcore.logs where run_id = p_run and attempt >= p_attempt order by line limit 1
$$;
