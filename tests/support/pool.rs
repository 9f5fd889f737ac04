use super::Desk;

impl Desk {
    /// An applied workspace with the pool `work`, which has these further keys.
    pub fn with_pool(keys: &str) -> Self {
        let desk = Self::with_manifest(&format!("kind: Datapool\nname: work\n{keys}"));
        desk.run("apply").ok();
        desk
    }

    /// An applied workspace with the pool `work` and its automation `bot`, which runs `script` in `sh`.
    pub fn with_bot(pool_keys: &str, bot_keys: &str, script: &str) -> Self {
        let bot = format!("kind: Automation\nname: bot\ncommand: [sh, bot.sh]\n{bot_keys}");
        let desk = Self::with_pool(&format!("defaultAutomation: bot\n{pool_keys}\n---\n{bot}"));
        desk.write("manifests/bot.sh", script);
        desk
    }

    /// Adds an item to `work` for each line of arguments.
    #[track_caller]
    pub fn add(&self, items: &[&str]) -> &Self {
        for arguments in items {
            self.run(&format!("items add work {arguments}")).ok();
        }
        self
    }

    /// The states of the items in `work`, oldest first.
    #[track_caller]
    pub fn states(&self) -> serde_json::Value {
        self.column("items list work", "/state")
    }
}
