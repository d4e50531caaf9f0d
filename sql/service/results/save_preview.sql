-- Its id follows from what it says, so previewing again gives the same one unless a final period comes out otherwise.
WITH
named AS (SELECT 'pv_' || left(md5(concat_ws(' ', :board_id, :rebuild, :digests)), 20) AS id),
expired AS (
    DELETE FROM weekboard.previews
    WHERE made_at < :now - interval '7 days' AND id <> (SELECT id FROM named) AND NOT EXISTS (
        SELECT FROM weekboard.jobs WHERE finished_at IS NULL AND task #>> '{rebuild,preview_id}' = previews.id)
)

INSERT INTO weekboard.previews (id, board_id, rebuild, digests, made_at)
SELECT id, :board_id, :rebuild, :digests, :now FROM named
ON CONFLICT (id) DO UPDATE SET made_at = excluded.made_at
RETURNING id
