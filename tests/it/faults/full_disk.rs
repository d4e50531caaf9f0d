//! A disk on which the ledger cannot grow.
//!
//! Mounting a small disk takes root. Instead, a trigger makes every write of events also write to a table
//! whose file is `/dev/full`, so PostgreSQL gets a real `ENOSPC` from the kernel in that transaction.

use std::path::PathBuf;

use crate::support::Node;

const DEVICE: &str = "/dev/full";

pub struct FullDisk(PathBuf);

impl FullDisk {
    pub async fn fill(postgres: &Node) -> Self {
        assert!(std::fs::exists(DEVICE).unwrap(), "this fault needs {DEVICE}");
        let table = "CREATE TABLE public.no_room (); SELECT pg_relation_filepath('public.no_room')";
        let file = postgres.data().join(postgres.sql(table).await);
        std::fs::remove_file(&file).unwrap();
        std::os::unix::fs::symlink(DEVICE, &file).unwrap();
        let error = sqlx::raw_sql("INSERT INTO public.no_room DEFAULT VALUES")
            .execute(&mut postgres.connect().await.unwrap())
            .await
            .unwrap_err();
        assert!(error.to_string().contains("No space left on device"), "{error}");
        let trigger = "CREATE FUNCTION public.use_room() RETURNS trigger LANGUAGE plpgsql \
                           AS 'BEGIN INSERT INTO public.no_room DEFAULT VALUES; RETURN NULL; END'; \
                       CREATE TRIGGER use_room AFTER INSERT ON weekboard.events EXECUTE FUNCTION public.use_room()";
        postgres.sql(trigger).await;
        Self(file)
    }

    pub async fn free(self, postgres: &Node) {
        postgres.sql("DROP FUNCTION public.use_room CASCADE").await;
        // PostgreSQL truncates the file of a table that it drops.
        let (user, group) = crate::support::Postgres::shared().account();
        std::fs::remove_file(&self.0).unwrap();
        std::fs::write(&self.0, "").unwrap();
        std::os::unix::fs::chown(&self.0, Some(user), Some(group)).unwrap();
        postgres.sql("DROP TABLE public.no_room").await;
    }
}
